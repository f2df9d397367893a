//! How a CSV is spelled. A spreadsheet's copy stays in the spreadsheet's spelling.

/// What stands between cells, after lines and before decimals.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub separator: u8,
    pub line_end: &'static str,
    pub decimal_mark: char,
    pub has_byte_order_mark: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { separator: b',', line_end: "\n", decimal_mark: '.', has_byte_order_mark: false }
    }
}

impl Dialect {
    /// One record, with its line end.
    pub fn line(self, cells: &[String]) -> String {
        let mut writer =
            csv::WriterBuilder::new().delimiter(self.separator).from_writer(Vec::new());
        writer.write_record(cells).expect("memory takes any record");
        let bytes = writer.into_inner().expect("memory takes any record");
        String::from_utf8_lossy(&bytes[..bytes.len() - 1]).into_owned() + self.line_end
    }

    /// A new row's cell as this file spells it.
    pub fn spell(self, cell: &str) -> String {
        match cell.parse::<f64>() {
            Ok(_) => cell.replace('.', &self.decimal_mark.to_string()),
            Err(_) => cell.to_owned(),
        }
    }

    /// The number in a cell such as `25260,8`, `3,947.00` or `6.55E+04`.
    pub fn number(self, cell: &str) -> Option<f64> {
        let text = cell.replace(|c: char| c.is_whitespace() || "'’".contains(c), "");
        let group_mark = if self.decimal_mark == '.' { ',' } else { '.' };
        let is_group = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count() == 3;
        let is_grouped = !text.starts_with('0') && text.split(group_mark).skip(1).all(is_group);
        let text = if is_grouped { text.replace(group_mark, "") } else { text };
        text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Whether two cells say the same, however they are spelled.
    pub fn same(self, a: &str, b: &str) -> bool {
        a.trim().eq_ignore_ascii_case(b.trim())
            || self.number(a).is_some_and(|a| Some(a) == self.number(b))
    }
}
