use crate::error::{c_string, checked, Result};
use crate::ffi::{self, filled, text};
use crate::Options;
use std::borrow::Cow;

/// An instruction with kinds of operand, and its costs in cycles.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Form<'a> {
    /// Such as `imul r64, r64`.
    pub name: Cow<'a, str>,
    /// The part of the instruction set that has it.
    pub extension: Cow<'a, str>,
    /// Of the slowest path from a register to the result, if there is one.
    pub latency: Option<f64>,
    /// The true latency is within this much.
    pub latency_error: f64,
    /// For each of many independent ones.
    pub rthroughput: f64,
    /// The true one is within this much.
    pub rthroughput_error: f64,
    /// Unix time.
    pub measured_at: f64,
    /// A cost is not final.
    pub noisy: bool,
    /// The core does it while renaming, so its latency is 0.
    pub eliminated: bool,
    /// It does not wait for two sources that are the same register.
    pub breaks_dependency: bool,
    /// Simple values are quicker than these costs say.
    pub data_dependent: bool,
}

/// The latency from one input of a [`Form`] to one output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path<'a> {
    /// Such as `op2`.
    pub from: Cow<'a, str>,
    /// Such as `flags`.
    pub to: Cow<'a, str>,
    /// In cycles.
    pub latency: f64,
    /// The true latency is within this much.
    pub error: f64,
}

/// The predicted cost of a block of machine code.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BlockCost<'a> {
    /// For one repetition, back to back and with all memory in L1.
    pub cycles: f64,
    /// `dependency`, `resource`, `issue` or `frontend`.
    pub bound: Cow<'a, str>,
    /// The busiest one; empty if it uses none.
    pub resource: Cow<'a, str>,
    /// The number of forms without a cost, which count as the simplest instruction.
    pub unknown_count: usize,
    /// The first of their names.
    pub unknown: Vec<String>,
    /// A cost that it used is not final.
    pub noisy: bool,
    /// In cycles. The true cost is within it for four loops in five.
    pub error: f64,
    /// What bounds it, in a programmer's words.
    pub limit: String,
    /// Sentences on what the code does not show.
    pub assumes: Vec<Cow<'a, str>>,
    /// By how many bytes a loop advances in an iteration, if its code shows that.
    pub bytes: Option<u64>,
}

/// An immutable snapshot of the instruction table. Lookups ignore case and spaces.
#[derive(Debug)]
pub struct Table(ffi::Handle);

// SAFETY: a table is immutable, and belongs to no thread.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and nothing borrows from it now.
        unsafe { ffi::probed_table_close(self.0) }
    }
}

impl Table {
    /// The daemon's table.
    pub fn open() -> Result<Self> {
        Self::open_with(&Options::default())
    }

    /// The table of a saved profile, or of a chosen daemon.
    pub fn open_with(options: &Options) -> Result<Self> {
        Self::open_kind(options, "")
    }

    /// The table of one kind of core, such as `cpu:1`. An empty name is the first kind.
    pub fn open_kind(options: &Options, kind: &str) -> Result<Self> {
        let kind = c_string(kind.as_bytes())?;
        options
            // SAFETY: the strings outlive the call, which keeps no pointer to them.
            .open_by(&ffi::CODE, |options, error| unsafe {
                ffi::probed_table_open_kind(options, kind.as_ptr(), error)
            })
            .map(Self)
    }

    fn form(&self, form: ffi::Form) -> Form<'_> {
        Form {
            // SAFETY: a form's strings live as long as its table.
            name: unsafe { text(form.name) },
            // SAFETY: as above.
            extension: unsafe { text(form.extension) },
            latency: (form.latency >= 0.0).then_some(form.latency),
            latency_error: form.latency_error,
            rthroughput: form.rthroughput,
            rthroughput_error: form.rthroughput_error,
            measured_at: form.measured_at,
            noisy: form.noisy,
            eliminated: form.eliminated,
            breaks_dependency: form.breaks_dependency,
            data_dependent: form.data_dependent,
        }
    }

    /// A form's costs, or the reason why it has none.
    pub fn get(&self, name: &str) -> Result<Form<'_>> {
        let name = c_string(name)?;
        // SAFETY: the name is terminated, and success fills the form.
        let form = checked(|error| unsafe {
            filled(|out, size| ffi::probed_table_find(self.0, name.as_ptr(), out, size, error))
        })?;
        Ok(self.form(form))
    }

    /// The forms that have costs, in the order of their names.
    pub fn forms(&self) -> impl Iterator<Item = Form<'_>> {
        (0..)
            .map_while(|index| {
                // SAFETY: success fills the form.
                unsafe { filled(|out, size| ffi::probed_table_at(self.0, index, out, size)) }
            })
            .filter(|form| form.unavailable.is_null())
            .map(|form| self.form(form))
    }

    /// A form's latencies, from each input to each output.
    pub fn paths(&self, name: &str) -> Result<Vec<Path<'_>>> {
        let name = c_string(self.get(name)?.name.as_bytes())?;
        let paths = (0..).map_while(|index| {
            // SAFETY: success fills the path, whose strings live as long as the table.
            unsafe {
                let path = filled(|out, size| {
                    ffi::probed_table_path(self.0, name.as_ptr(), index, out, size)
                })?;
                Some(Path {
                    from: text(path.from),
                    to: text(path.to),
                    latency: path.latency,
                    error: path.error,
                })
            }
        });
        Ok(paths.collect())
    }

    /// A cache key: equal fingerprints mean identical costs.
    pub fn fingerprint(&self) -> u64 {
        // SAFETY: the handle is open.
        unsafe { ffi::probed_table_fingerprint(self.0) }
    }

    /// False while the fingerprint may still change.
    pub fn is_settled(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { ffi::probed_table_is_settled(self.0) }
    }

    /// The cost of machine code, without running it. A block that ends in a branch to its own start is a loop.
    pub fn predict(&self, code: &[u8]) -> Result<BlockCost<'_>> {
        // SAFETY: success fills the cost, whose strings live as long as the table.
        unsafe {
            let cost = checked(|error| {
                filled(|out, size| {
                    ffi::probed_predict(self.0, code.as_ptr(), code.len(), out, size, error)
                })
            })?;
            Ok(BlockCost {
                cycles: cost.cycles,
                bound: text(cost.bound),
                resource: text(cost.resource),
                unknown_count: cost.unknown_count,
                unknown: text(cost.unknown.as_ptr())
                    .lines()
                    .map(String::from)
                    .collect(),
                noisy: cost.noisy,
                error: cost.error,
                bytes: (cost.bytes > 0).then_some(cost.bytes),
                limit: text(cost.limit.as_ptr()).into_owned(),
                assumes: cost
                    .assumes
                    .iter()
                    .take_while(|sentence| !sentence.is_null())
                    .map(|&sentence| text(sentence))
                    .collect(),
            })
        }
    }
}
