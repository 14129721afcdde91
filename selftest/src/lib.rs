//! The checks of `clvk selftest`: every kernel file of the tests, and checks of values for what those files leave out.
//!
//! They reach the driver only through OpenCL's entry points. The command runs each in a process of its own.

mod checks;
mod compare;

use anyhow::Result;
use test_kit::kernel_file::{self, Results, Script};
use test_kit::{Cl, Output, Verdict};

use self::checks::math::{self, Function, Precision};

/// The name and the text of each file under `tests/kernels/`.
const KERNEL_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/kernel_files.rs"));

pub struct Check {
    /// Its group comes first, as in `images/samplers`.
    pub name: String,
    body: Body,
}

enum Body {
    Runtime(checks::RuntimeCheck),
    Math(&'static Function, Precision),
    KernelFile(&'static str),
}

/// Every check. Transfers come first, since all the others rely on them.
pub fn all() -> Vec<Check> {
    let mut all = Vec::new();
    for &(name, check) in checks::RUNTIME {
        all.push(Check { name: name.into(), body: Body::Runtime(check) });
    }
    for precision in [Precision::Float, Precision::Double] {
        for function in math::FUNCTIONS {
            let name = format!("math/{}/{}", precision.type_name(), function.name);
            all.push(Check { name, body: Body::Math(function, precision) });
        }
    }
    for &(name, source) in KERNEL_FILES {
        all.push(Check { name: format!("kernels/{name}"), body: Body::KernelFile(source) });
    }
    all
}

impl Check {
    /// Runs the check in this process, which it may crash or hang.
    pub fn run(&self, cl: &Cl) -> Result<Verdict> {
        match self.body {
            Body::Runtime(check) => check(cl),
            Body::Math(function, precision) => math::check(cl, function, precision),
            Body::KernelFile(source) => kernel_file::run(cl, source, Results::Compared),
        }
    }

    /// The verdict on a process that ran the check, and passed the outcome to [`Verdict::send`].
    pub fn judge(&self, child: &Output) -> Verdict {
        match (Verdict::receive(child), &self.body) {
            (Verdict::Passed, Body::KernelFile(source)) => match check_printed(source, &child.stdout) {
                Ok(()) => Verdict::Passed,
                Err(error) => Verdict::Failed(format!("{error:#}")),
            },
            (verdict, _) => verdict,
        }
    }
}

/// A Vulkan driver or layer may print a banner, which should not fail the files that have no `printf`.
fn check_printed(source: &str, printed: &str) -> Result<()> {
    let script = Script::parse(source)?;
    if script.prints.is_empty() { Ok(()) } else { kernel_file::check_printed(&script, printed) }
}
