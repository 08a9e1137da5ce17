use crate::error::{c_string, checked, Error, ErrorKind, Result};
use crate::ffi::{self, filled, text};
use crate::Options;
use std::borrow::Cow;

/// One figure of a [`Profile`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Figure<'a> {
    /// Such as `cpu.mul.i64.latency`.
    pub key: Cow<'a, str>,
    /// Always finite.
    pub value: f64,
    /// The true value is within this much.
    pub error: f64,
    /// Unix time.
    pub measured_at: f64,
    /// Such as `cycles` or `GB/s`.
    pub unit: Cow<'a, str>,
    /// `measured`, `reported` or `derived`.
    pub origin: Cow<'a, str>,
    /// `unknown`, `nominal`, `warm`, `hot` or `critical`.
    pub thermal_state: Cow<'a, str>,
    /// It does not move with noise or heat, and is covered by the fingerprint.
    pub stable: bool,
    /// The machine was too busy for a clean sample.
    pub noisy: bool,
}

/// A piece of work, for [`Profile::roofline`]. Fields that are zero or empty take their defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work<'a> {
    /// A multiply-add is two.
    pub flops: f64,
    /// Loaded and stored.
    pub bytes: f64,
    /// The distinct bytes among them; by default, all.
    pub working_set: f64,
    /// By default, one.
    pub threads: u32,
    /// By default, `f32`.
    pub element_type: &'a str,
    /// By default, `cpu`.
    pub device: &'a str,
    /// For a GPU: bytes to copy there first.
    pub host_to_device: f64,
    /// For a GPU: bytes to copy back.
    pub device_to_host: f64,
}

/// The least time that some [`Work`] takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Roofline {
    /// The time.
    pub seconds: f64,
    /// The rate.
    pub gflops: f64,
    /// `compute`, `l1d`, `l2`, `l3`, `mem`, `transfer` or `launch`.
    pub bound: String,
    /// For a GPU: the same work on all the CPU's cores; 0 if unknown.
    pub cpu_seconds: f64,
    /// Offloading pays from so many times this work; 0 if it never does.
    pub break_even: f64,
    /// Whether it pays for this work.
    pub offload_pays: bool,
}

/// The release of the libprobed that is loaded. It is empty if there is none.
pub fn library_version() -> Cow<'static, str> {
    if ffi::PROFILE.load().is_err() {
        return Cow::Borrowed("");
    }
    // SAFETY: it is a string constant.
    unsafe { text(ffi::probed_version()) }
}

/// An immutable snapshot of a machine's figures.
#[derive(Debug)]
pub struct Profile(ffi::Handle);

// SAFETY: a profile is immutable, and belongs to no thread.
unsafe impl Send for Profile {}
// SAFETY: as above.
unsafe impl Sync for Profile {}

impl Drop for Profile {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and nothing borrows from it now.
        unsafe { ffi::probed_close(self.0) }
    }
}

impl Profile {
    /// The daemon's profile.
    pub fn open() -> Result<Self> {
        Self::open_with(&Options::default())
    }

    /// A saved profile, or that of a chosen daemon.
    pub fn open_with(options: &Options) -> Result<Self> {
        options.open(&ffi::PROFILE, ffi::probed_open).map(Self)
    }

    /// With no daemon, measures for 10 to 20 s, and keeps the result for up to 30 days. Meanwhile,
    /// [`Profile::open`] and [`Table::open`](crate::Table::open) find the result too.
    pub fn open_or_measure() -> Result<Self> {
        Options::default()
            .open(&ffi::PROFILE, ffi::probed_open_or_measure)
            .map(Self)
    }

    fn figure(&self, record: ffi::Record) -> Figure<'_> {
        // SAFETY: a record's strings live as long as its profile.
        unsafe {
            Figure {
                key: text(record.key),
                value: record.value,
                error: record.error,
                measured_at: record.measured_at,
                unit: text(record.unit),
                origin: text(record.origin),
                thermal_state: text(record.thermal_state),
                stable: record.stable,
                noisy: record.noisy,
            }
        }
    }

    fn record(&self, key: &str) -> Option<ffi::Record> {
        let key = c_string(key).ok()?;
        // SAFETY: the key is terminated, and success fills the record.
        unsafe { filled(|out, size| ffi::probed_get(self.0, key.as_ptr(), out, size)) }
    }

    /// A figure's value, if there is one.
    pub fn value(&self, key: &str) -> Option<f64> {
        self.record(key).map(|record| record.value)
    }

    /// A figure, or the reason why it is absent.
    pub fn get(&self, key: &str) -> Result<Figure<'_>> {
        if let Some(record) = self.record(key) {
            return Ok(self.figure(record));
        }
        let c_key = c_string(key)?;
        checked(|reason| {
            // SAFETY: the key is terminated.
            (!unsafe { ffi::probed_is_absent(self.0, c_key.as_ptr(), reason) }).then_some(())
        })?;
        Err(Error {
            kind: ErrorKind::UnknownKey,
            message: format!("{key} is a glob; pass it to find"),
        })
    }

    /// The figures that match, in key order. `*` matches any run of characters, and `?` any one.
    pub fn find(&self, glob: &str) -> impl Iterator<Item = Figure<'_>> {
        let glob = c_string(glob).ok();
        let mut from = 0;
        std::iter::from_fn(move || {
            // SAFETY: the glob is terminated.
            let index = unsafe { ffi::probed_find(self.0, glob.as_ref()?.as_ptr(), from) };
            from = index + 1;
            // SAFETY: success fills the record.
            unsafe { filled(|out, size| ffi::probed_at(self.0, index, out, size)) }
                .map(|record| self.figure(record))
        })
    }

    /// Texts about the machine and its devices, under keys such as `machine.cpu_name`.
    pub fn description(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        (0..).map_while(|index| {
            // SAFETY: a key is null past the last, and both strings live as long as the profile.
            unsafe {
                let key = ffi::probed_description_key(self.0, index);
                (!key.is_null()).then(|| (text(key), text(ffi::probed_describe(self.0, key))))
            }
        })
    }

    /// A cache key: equal fingerprints mean identical stable values.
    pub fn fingerprint(&self) -> u64 {
        // SAFETY: the handle is open.
        unsafe { ffi::probed_fingerprint(self.0) }
    }

    /// The same over just the stable figures that match one of these keys or globs, if any does.
    pub fn fingerprint_of(&self, keys: &[&str]) -> Option<u64> {
        let keys: Vec<_> = keys.iter().filter_map(|&key| c_string(key).ok()).collect();
        let pointers: Vec<_> = keys.iter().map(|key| key.as_ptr()).collect();
        // SAFETY: the keys are terminated, and outlive the call.
        Some(unsafe { ffi::probed_fingerprint_of(self.0, pointers.as_ptr(), pointers.len()) })
            .filter(|&fingerprint| fingerprint != 0)
    }

    /// Rises with each publication.
    pub fn generation(&self) -> u64 {
        // SAFETY: the handle is open.
        unsafe { ffi::probed_generation(self.0) }
    }

    /// False while the fingerprint may still change.
    pub fn is_settled(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { ffi::probed_is_settled(self.0) }
    }

    /// False once a newer profile is published.
    pub fn is_current(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { ffi::probed_is_current(self.0) }
    }

    /// How long the work takes at best.
    pub fn roofline(&self, work: &Work<'_>) -> Result<Roofline> {
        let or =
            |given: &str, default: &str| c_string(if given.is_empty() { default } else { given });
        let (element_type, device) = (or(work.element_type, "f32")?, or(work.device, "cpu")?);
        let work = ffi::Work {
            size: std::mem::size_of::<ffi::Work>() as u32,
            threads: work.threads,
            flops: work.flops,
            bytes: work.bytes,
            working_set: work.working_set,
            element_type: element_type.as_ptr(),
            device: device.as_ptr(),
            host_to_device: work.host_to_device,
            device_to_host: work.device_to_host,
        };
        // SAFETY: the strings outlive the call, and success fills the prediction.
        let found = checked(|error| unsafe {
            filled(|out, size| ffi::probed_roofline(self.0, &work, out, size, error))
        })?;
        Ok(Roofline {
            seconds: found.seconds,
            gflops: found.gflops,
            // SAFETY: it is a string constant.
            bound: unsafe { text(found.bound) }.into_owned(),
            cpu_seconds: found.cpu_seconds,
            break_even: found.break_even,
            offload_pays: found.offload_pays,
        })
    }
}
