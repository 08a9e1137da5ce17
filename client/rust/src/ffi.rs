//! `probed.h` and `probed_code.h`.

use crate::library::library;
use std::borrow::Cow;
use std::ffi::{c_void, CStr};
use std::os::raw::c_char;

pub type Text = *const c_char;
pub type Handle = *mut c_void;

#[repr(C)]
pub struct Error {
    pub code: i32,
    pub message: [c_char; 252],
}

#[repr(C)]
pub struct Options {
    pub size: u32,
    pub timeout_ms: u32,
    pub path: Text,
    pub run_dir: Text,
}

#[repr(C)]
pub struct Record {
    pub key: Text,
    pub value: f64,
    pub error: f64,
    pub measured_at: f64,
    pub unit: Text,
    pub origin: Text,
    pub thermal_state: Text,
    pub stable: bool,
    pub noisy: bool,
}

#[repr(C)]
pub struct Work {
    pub size: u32,
    pub threads: u32,
    pub flops: f64,
    pub bytes: f64,
    pub working_set: f64,
    pub element_type: Text,
    pub device: Text,
    pub host_to_device: f64,
    pub device_to_host: f64,
}

#[repr(C)]
pub struct Prediction {
    pub seconds: f64,
    pub gflops: f64,
    pub bound: Text,
    pub cpu_seconds: f64,
    pub break_even: f64,
    pub offload_pays: bool,
}

#[repr(C)]
pub struct Form {
    pub name: Text,
    pub extension: Text,
    pub unavailable: Text,
    pub latency: f64,
    pub latency_error: f64,
    pub rthroughput: f64,
    pub rthroughput_error: f64,
    pub measured_at: f64,
    pub noisy: bool,
    pub eliminated: bool,
    pub breaks_dependency: bool,
    pub data_dependent: bool,
}

#[repr(C)]
pub struct Path {
    pub from: Text,
    pub to: Text,
    pub latency: f64,
    pub error: f64,
}

#[repr(C)]
pub struct BlockCost {
    pub cycles: f64,
    pub bound: Text,
    pub resource: Text,
    pub unknown_count: usize,
    pub unknown: [c_char; 256],
    pub noisy: bool,
    pub error: f64,
    pub limit: [c_char; 160],
    pub assumes: [Text; 24],
    pub bytes: u64,
}

#[repr(C)]
pub struct Candidate {
    pub function: extern "C" fn(*mut c_void),
    pub context: *mut c_void,
}

library! {
    PROFILE = "probed";
    pub fn probed_version() -> Text;
    pub fn probed_open(options: &Options, error: &mut Error) -> Handle;
    pub fn probed_open_or_measure(options: &Options, error: &mut Error) -> Handle;
    pub fn probed_close(profile: Handle);
    pub fn probed_get(profile: Handle, key: Text, record: *mut Record, size: usize) -> bool;
    pub fn probed_at(profile: Handle, index: usize, record: *mut Record, size: usize) -> bool;
    pub fn probed_find(profile: Handle, glob: Text, from: usize) -> usize;
    pub fn probed_is_absent(profile: Handle, key: Text, reason: &mut Error) -> bool;
    pub fn probed_describe(profile: Handle, key: Text) -> Text;
    pub fn probed_description_key(profile: Handle, index: usize) -> Text;
    pub fn probed_roofline(
        profile: Handle,
        work: &Work,
        prediction: *mut Prediction,
        size: usize,
        error: &mut Error,
    ) -> bool;
    pub fn probed_fingerprint(profile: Handle) -> u64;
    pub fn probed_fingerprint_of(profile: Handle, keys: *const Text, count: usize) -> u64;
    pub fn probed_generation(profile: Handle) -> u64;
    pub fn probed_is_settled(profile: Handle) -> bool;
    pub fn probed_is_current(profile: Handle) -> bool;
}

library! {
    CODE = "probed-code";
    pub fn probed_table_open_kind(options: &Options, kind: Text, error: &mut Error) -> Handle;
    pub fn probed_table_close(table: Handle);
    pub fn probed_table_find(
        table: Handle,
        name: Text,
        form: *mut Form,
        size: usize,
        error: &mut Error,
    ) -> bool;
    pub fn probed_table_path(
        table: Handle,
        name: Text,
        index: usize,
        path: *mut Path,
        size: usize,
    ) -> bool;
    pub fn probed_table_at(table: Handle, index: usize, form: *mut Form, size: usize) -> bool;
    pub fn probed_table_fingerprint(table: Handle) -> u64;
    pub fn probed_table_is_settled(table: Handle) -> bool;
    pub fn probed_predict(
        table: Handle,
        code: *const u8,
        code_size: usize,
        cost: *mut BlockCost,
        size: usize,
        error: &mut Error,
    ) -> bool;
    pub fn probed_timer_open(options: &Options, error: &mut Error) -> Handle;
    pub fn probed_timer_close(timer: Handle);
    pub fn probed_time_each(
        timer: Handle,
        candidates: *const Candidate,
        count: usize,
        deadline_ms: f64,
        timings: *mut crate::Timing,
        timing_size: usize,
        choice: *mut crate::Choice,
        size: usize,
        error: &mut Error,
    ) -> bool;
}

/// Lets `fill` write a struct, given its address and size.
///
/// # Safety
/// If `fill` returns true, it must have written a whole `T`.
pub unsafe fn filled<T>(fill: impl FnOnce(*mut T, usize) -> bool) -> Option<T> {
    let mut value = std::mem::MaybeUninit::uninit();
    fill(value.as_mut_ptr(), std::mem::size_of::<T>()).then(|| value.assume_init())
}

/// # Safety
/// The text must be terminated, and live for `'a`.
pub unsafe fn text<'a>(text: Text) -> Cow<'a, str> {
    CStr::from_ptr(text).to_string_lossy()
}
