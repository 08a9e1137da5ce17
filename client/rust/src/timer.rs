use crate::error::{checked, Result};
use crate::ffi::{self, filled};
use crate::Options;
use std::any::Any;
use std::ffi::c_void;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::time::Duration;

/// The cost of one call, the call itself included.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[repr(C)]
pub struct Timing {
    /// The estimate.
    pub cycles: f64,
    /// The true cost is within this many cycles.
    pub error: f64,
    /// The core was not idle for long enough.
    pub noisy: bool,
}

/// The result of [`Timer::pick_fastest`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[repr(C)]
pub struct Choice {
    /// Of the fastest.
    pub index: usize,
    /// Its lead over every other is larger than their two errors.
    pub decisive: bool,
    /// How much longer the runner-up takes, as 0.25 for 25%.
    pub lead: f64,
    /// The fastest's.
    pub timing: Timing,
}

/// Runs functions on the calling thread, at moments when no other program shares its core.
#[derive(Debug)]
pub struct Timer(ffi::Handle);

// SAFETY: a timer belongs to no thread, and `&mut self` keeps it to one at a time.
unsafe impl Send for Timer {}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { ffi::probed_timer_close(self.0) }
    }
}

/// A panic cannot pass through C, so it is kept, and later calls do nothing.
struct Call<'a> {
    function: &'a mut dyn FnMut(),
    panic: Option<Box<dyn Any + Send>>,
}

extern "C" fn run(context: *mut c_void) {
    // SAFETY: time_each() made the context from a call that nothing else uses meanwhile.
    let call = unsafe { &mut *context.cast::<Call<'_>>() };
    if call.panic.is_none() {
        call.panic = catch_unwind(AssertUnwindSafe(&mut call.function)).err();
    }
}

impl Timer {
    /// Takes a few milliseconds.
    pub fn open() -> Result<Self> {
        Self::open_with(&Options::default())
    }

    /// The same, with a chosen daemon to tell it what an idle core is like.
    pub fn open_with(options: &Options) -> Result<Self> {
        options.open(&ffi::CODE, ffi::probed_timer_open).map(Self)
    }

    /// Returns when the cost is known, or else by the deadline.
    pub fn time(&mut self, mut function: impl FnMut(), deadline: Duration) -> Result<Timing> {
        Ok(self.pick_fastest(&mut [&mut function], deadline)?.timing)
    }

    /// The same for several, which take turns. Each must do the same work in every call, and must
    /// keep the optimiser from removing it, as by storing its result.
    pub fn pick_fastest(
        &mut self,
        functions: &mut [&mut dyn FnMut()],
        deadline: Duration,
    ) -> Result<Choice> {
        Ok(self.time_each(functions, deadline)?.0)
    }

    /// The same, with every function's timing in their order.
    pub fn time_each(
        &mut self,
        functions: &mut [&mut dyn FnMut()],
        deadline: Duration,
    ) -> Result<(Choice, Vec<Timing>)> {
        let mut calls: Vec<_> = functions
            .iter_mut()
            .map(|function| Call {
                function: &mut **function,
                panic: None,
            })
            .collect();
        let candidates: Vec<_> = calls
            .iter_mut()
            .map(|call| ffi::Candidate {
                function: run,
                context: (call as *mut Call<'_>).cast(),
            })
            .collect();
        let deadline_ms = deadline.as_secs_f64() * 1e3;
        let blank = Timing {
            cycles: 0.0,
            error: 0.0,
            noisy: true,
        };
        let mut timings = vec![blank; candidates.len()];
        // SAFETY: the calls outlive this one, and success fills the choice.
        let choice = checked(|error| unsafe {
            filled(|out, size| {
                ffi::probed_time_each(
                    self.0,
                    candidates.as_ptr(),
                    candidates.len(),
                    deadline_ms,
                    timings.as_mut_ptr(),
                    std::mem::size_of::<Timing>(),
                    out,
                    size,
                    error,
                )
            })
        });
        match calls.into_iter().find_map(|call| call.panic) {
            Some(panic) => resume_unwind(panic),
            None => Ok((choice?, timings)),
        }
    }
}
