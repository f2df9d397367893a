//! Why a run could not be made. A run that was made and failed is a [`Report`](crate::Report).

use std::{fmt, io};

/// Bad input, or an output that cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting, a file or a schedule makes no sense, or passes a limit.
    #[error("{0}")]
    Input(String),
    /// Reading or writing failed.
    #[error("{what}: {cause}")]
    Io {
        /// The file, or what was being written.
        what: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A batch was interrupted before its end.
    #[error("interrupted")]
    Interrupted,
}

/// This crate's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Names `what` in a failure to read or write it.
    pub(crate) fn io(what: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { what: what.to_string(), cause }
    }

    /// Says where the bad input is.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        match self {
            Self::Input(cause) => Self::Input(format!("{place}: {cause}")),
            other => other,
        }
    }
}

/// Returns an [`Error::Input`] unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Input(format!($($message)*)));
        }
    };
}
pub(crate) use ensure;

/// A name in lower case, with hyphens between its words.
pub(crate) fn normal_name(text: &str) -> String {
    text.trim().to_lowercase().replace(['_', ' '], "-")
}

/// "; did you mean …?" with the closest of `names`, or else the whole list.
pub(crate) fn suggest<'a>(wrong: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    let likeness = |name: &str| {
        let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
        strsim::jaro_winkler(wrong, name)
            .max(strsim::jaro_winkler(&leaf(wrong), &leaf(name)) - 0.05)
    };
    match names.clone().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) > 0.8 => {
            let best: Vec<_> =
                names.filter(|name| likeness(name) == likeness(best)).take(3).collect();
            format!("; did you mean `{}`?", best.join("` or `"))
        }
        _ => format!("; choose from {}", names.collect::<Vec<_>>().join(", ")),
    }
}
