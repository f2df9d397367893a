//! The calls into a library that was built around `shim.cpp`.
#![allow(unsafe_code, reason = "foreign calls")]

use super::ports;
use crate::{Error, Result};
use railcast_hw::Cycle;
use railcast_hw::signal::Signal;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::sync::Arc;

/// Null, or why the module has failed.
type Failure = *const c_char;

/// A loaded build.
pub(crate) struct Library {
    new: unsafe extern "C" fn() -> *mut c_void,
    delete: unsafe extern "C" fn(*mut c_void),
    reset: unsafe extern "C" fn(*mut c_void, *const c_char, *const u64, *mut u64) -> Failure,
    finish: unsafe extern "C" fn(*mut c_void) -> Failure,
    clock: unsafe extern "C" fn(*mut c_void, u64, *const u64, *mut u64, *mut u64) -> Failure,
    /// The words of the inputs.
    pub(super) inputs: usize,
    /// The inputs and the outputs, with no words for registers between them.
    pub(super) ports: Vec<Signal>,
    _code: libloading::Library,
}

impl Library {
    /// Loads the build at `path`, which was made for these `ports`.
    pub fn open(path: &Path, ports: Vec<Signal>) -> Result<Arc<Self>> {
        let inputs = ports::input_words(&ports);
        // SAFETY: the shim defines these names with these types, and `_code` outlives their uses.
        let load = || unsafe {
            let code = libloading::Library::new(path)?;
            Ok::<_, libloading::Error>(Self {
                new: *code.get(b"railcast_new")?,
                delete: *code.get(b"railcast_delete")?,
                reset: *code.get(b"railcast_reset")?,
                finish: *code.get(b"railcast_finish")?,
                clock: *code.get(b"railcast_clock")?,
                inputs,
                ports,
                _code: code,
            })
        };
        load()
            .map(Arc::new)
            .map_err(|cause| Error::Input(format!("cannot load the build of the RTL: {cause}")))
    }
}

/// One copy of the module, and the words of its outputs.
pub(super) struct Verilated {
    pub library: Arc<Library>,
    handle: *mut c_void,
    /// Since the last edge.
    pub outputs: Vec<u64>,
    /// Just before that edge, with its inputs applied, and as they were without those.
    probed: Vec<u64>,
    earlier: Vec<u64>,
}

// SAFETY: it has a Verilator context of its own, which each call makes that of its thread.
unsafe impl Send for Verilated {}

impl Verilated {
    pub fn new(library: Arc<Library>) -> Self {
        let outputs =
            vec![0; library.ports.last().map_or(0, |last| last.words().end - library.inputs)];
        // SAFETY: it takes nothing.
        let handle = unsafe { (library.new)() };
        Self { library, handle, probed: outputs.clone(), earlier: outputs.clone(), outputs }
    }

    /// Builds it, and gives it one edge under reset.
    pub fn reset(&mut self, scope: &CStr, inputs: &[u64]) -> Result<(), String> {
        assert_eq!(inputs.len(), self.library.inputs);
        // SAFETY: the buffers have the words that the build was made for.
        unsafe {
            outcome((self.library.reset)(
                self.handle,
                scope.as_ptr(),
                inputs.as_ptr(),
                self.outputs.as_mut_ptr(),
            ))
        }
    }

    /// Runs its `final` blocks. It must have been reset, and must not have failed.
    pub fn finish(&self) -> Result<(), String> {
        // SAFETY: the handle is live, and no other thread has it.
        unsafe { outcome((self.library.finish)(self.handle)) }
    }

    /// One edge. It must have been reset, and must not have failed.
    pub fn clock(&mut self, now: Cycle, inputs: &[u64]) -> Result<(), String> {
        assert_eq!(inputs.len(), self.library.inputs);
        std::mem::swap(&mut self.outputs, &mut self.earlier);
        let (before, after) = (self.probed.as_mut_ptr(), self.outputs.as_mut_ptr());
        // SAFETY: as in `reset`.
        unsafe { outcome((self.library.clock)(self.handle, now, inputs.as_ptr(), before, after))? };
        if self.probed == self.earlier {
            return Ok(());
        }
        let word =
            self.probed.iter().zip(&self.earlier).take_while(|(new, old)| new == old).count();
        let moved = self
            .library
            .ports
            .iter()
            .find(|port| port.words().contains(&(self.library.inputs + word)));
        Err(format!(
            "drives `{}` from its inputs or a falling edge, and not from registers alone",
            moved.map_or("", Signal::port)
        ))
    }
}

/// # Safety
///
/// `failure` is null, or a C string.
unsafe fn outcome(failure: Failure) -> Result<(), String> {
    // SAFETY: the caller's.
    if failure.is_null() {
        Ok(())
    } else {
        Err(unsafe { CStr::from_ptr(failure) }.to_string_lossy().into_owned())
    }
}

impl Drop for Verilated {
    fn drop(&mut self) {
        // SAFETY: the handle came from `new`, and is not used again.
        unsafe { (self.library.delete)(self.handle) }
    }
}
