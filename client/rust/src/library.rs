//! Loads probed's libraries when they are first needed, so that a program starts without them.

use crate::error::{c_string, Error, ErrorKind, Result};
use crate::ffi::{text, Handle, Text};
use std::ffi::OsString;
use std::os::raw::c_int;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{env, ffi::c_void};

const RTLD_NOW: c_int = 2;

extern "C" {
    fn dlopen(path: Text, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: Text) -> *mut c_void;
    fn dlerror() -> Text;
    fn getuid() -> u32;
    fn geteuid() -> u32;
    fn getgid() -> u32;
    fn getegid() -> u32;
}

pub struct Library {
    pub name: &'static str,
    /// Each ends with a null character.
    pub functions: &'static [&'static str],
    pub handle: AtomicPtr<c_void>,
}

/// The environment of a set-uid program is not its owner's.
fn chosen_directory() -> Option<OsString> {
    // SAFETY: these only return numbers.
    let is_trusted = unsafe { getuid() == geteuid() && getgid() == getegid() };
    env::var_os("PROBED_LIBRARY_DIR").filter(|directory| is_trusted && !directory.is_empty())
}

impl Library {
    fn open(&self, directory: &Path) -> Result<Handle> {
        let suffix = if cfg!(target_os = "macos") {
            "1.dylib"
        } else {
            "so.1"
        };
        let path = directory.join(format!("lib{}.{suffix}", self.name));
        let path = c_string(path.into_os_string().into_vec())?;
        // SAFETY: all names are terminated, and dlerror() has a message after either call fails.
        unsafe {
            let handle = dlopen(path.as_ptr(), RTLD_NOW);
            let has = |name: &&str| !dlsym(handle, name.as_ptr().cast()).is_null();
            if !handle.is_null() && self.functions.iter().all(has) {
                return Ok(handle);
            }
            Err(Error {
                kind: ErrorKind::Unavailable,
                message: format!(
                    "{}; install or upgrade probed, or set PROBED_LIBRARY_DIR",
                    text(dlerror())
                ),
            })
        }
    }

    /// None of its functions may be called until this has succeeded.
    pub fn load(&self) -> Result<()> {
        if !self.handle.load(Ordering::Acquire).is_null() {
            return Ok(());
        }
        let handle = match chosen_directory() {
            Some(directory) => self.open(Path::new(&directory))?,
            None => self.open(Path::new("")).or_else(|error| {
                let others = [
                    option_env!("PROBED_LIBRARY_DIR"),
                    Some("/usr/local/lib"),
                    cfg!(target_os = "macos").then_some("/opt/homebrew/lib"),
                ];
                others
                    .into_iter()
                    .flatten()
                    .find_map(|directory| self.open(Path::new(directory)).ok())
                    .ok_or(error)
            })?,
        };
        self.handle.store(handle, Ordering::Release);
        Ok(())
    }

    pub fn address(&self, name: &'static str, cache: &AtomicPtr<c_void>) -> *mut c_void {
        if cache.load(Ordering::Relaxed).is_null() {
            // SAFETY: the name is terminated, and the library is never closed.
            let address =
                unsafe { dlsym(self.handle.load(Ordering::Acquire), name.as_ptr().cast()) };
            cache.store(address, Ordering::Relaxed);
        }
        cache.load(Ordering::Relaxed)
    }
}

/// Declares a library and its functions, as an `extern` block would.
macro_rules! library {
    ($library:ident = $file:literal;
     $(pub fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        pub static $library: $crate::library::Library = $crate::library::Library {
            name: $file,
            functions: &[$(concat!(stringify!($name), "\0")),*],
            handle: std::sync::atomic::AtomicPtr::new(std::ptr::null_mut()),
        };
        $(
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
                static CACHE: std::sync::atomic::AtomicPtr<c_void> =
                    std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
                let address = $library.address(concat!(stringify!($name), "\0"), &CACHE);
                let function: unsafe extern "C" fn($($type),*) $(-> $result)? =
                    std::mem::transmute(address);
                function($($argument),*)
            }
        )*
    };
}
pub(crate) use library;
