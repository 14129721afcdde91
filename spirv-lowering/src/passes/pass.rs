//! What a row of the table of passes is made of.

use crate::context::{Callees, Launch};
use crate::error::Result;
use crate::ir::Function;
use crate::{Shader, Target};

#[derive(Clone, Copy)]
pub struct Pass {
    /// Its name for `--print-after` and `--time-passes`, and the name of its test files.
    pub name: &'static str,
    body: Body,
}

/// A pass's function, by what it needs to know.
#[derive(Clone, Copy)]
enum Body {
    Function(fn(Function) -> Result<Function>),
    Repeatable(fn(Function) -> Result<(Function, bool)>),
    Program(fn(Function, &dyn Callees) -> Result<Function>),
    Variant(fn(Function, &mut Environment) -> Result<Function>),
}

/// What a pass over one variant of a kernel can see.
pub struct Environment<'a> {
    pub launch: Launch<'a>,
    pub callees: &'a dyn Callees,
    /// The shader's interface, which passes fill in as they decide it.
    pub shader: Shader,
}

pub enum Step {
    Run(Pass),
    /// Runs the pass on the targets that meet the condition.
    When(fn(&Target) -> bool, Pass),
    /// Runs several steps in order.
    All(&'static [Step]),
    /// Likewise, on the targets that meet the condition.
    AllWhen(fn(&Target) -> bool, &'static [Step]),
    /// Runs several steps in the specialised tier only.
    Specialized(&'static [Step]),
    /// Runs `pass` and `then` in turn, until the pass changes nothing.
    Repeat {
        pass: Pass,
        then: &'static [Step],
        at_most: usize,
    },
}

impl Pass {
    /// A pass that looks at nothing but the function.
    pub(super) const fn on_function(name: &'static str, run: fn(Function) -> Result<Function>) -> Self {
        Pass { name, body: Body::Function(run) }
    }

    /// Likewise, but it also says whether it changed anything, for [`Step::Repeat`].
    pub(super) const fn repeatable(name: &'static str, run: fn(Function) -> Result<(Function, bool)>) -> Self {
        Pass { name, body: Body::Repeatable(run) }
    }

    /// A pass that looks into the functions that are called.
    pub(super) const fn on_program(name: &'static str, run: fn(Function, &dyn Callees) -> Result<Function>) -> Self {
        Pass { name, body: Body::Program(run) }
    }

    /// A pass that depends on the target or on the launch.
    pub(super) const fn on_variant(
        name: &'static str,
        run: fn(Function, &mut Environment) -> Result<Function>,
    ) -> Self {
        Pass { name, body: Body::Variant(run) }
    }

    /// Also says whether the pass may have changed anything. There is an environment only once the variant is known.
    pub fn run(
        self,
        func: Function,
        callees: &dyn Callees,
        environment: Option<&mut Environment>,
    ) -> Result<(Function, bool)> {
        let func = match self.body {
            Body::Repeatable(run) => return run(func),
            Body::Function(run) => run(func)?,
            Body::Program(run) => run(func, callees)?,
            Body::Variant(run) => run(func, environment.expect("the table runs this pass for each variant"))?,
        };
        Ok((func, true))
    }
}
