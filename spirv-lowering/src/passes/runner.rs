//! Carries out the table of passes, and keeps the results that kernels and variants share.

use std::cell::RefCell;
use std::sync::OnceLock;

use cranelift_entity::PrimaryMap;

use super::pass::{Environment, Pass, Step};
use super::table::{FOR_EACH_FUNCTION, FOR_EACH_KERNEL, FOR_EACH_VARIANT, INLINE_ALL};
use crate::context::{Callees, Launch};
use crate::error::{Error, Result};
use crate::ir::{Function, FunctionId, verify};
use crate::read::Linked;
use crate::trace::Tracer;
use crate::{Shader, Target};

/// Each function of a program after the first two parts of the table, made when it is first needed.
pub struct Cache(PrimaryMap<FunctionId, Stages>);

#[derive(Default)]
struct Stages {
    ready_to_inline: OnceLock<Result<Function>>,
    inlined: OnceLock<Result<Function>>,
}

impl Cache {
    pub fn new(linked: &Linked) -> Self {
        Cache(linked.functions.keys().map(|_| Stages::default()).collect())
    }
}

pub struct Runner<'a> {
    pub linked: &'a Linked,
    pub target: &'a Target,
    pub cache: &'a Cache,
    pub tracer: Option<&'a RefCell<Tracer>>,
}

impl Runner<'_> {
    /// The kernel that starts at `entry`, ready to be written, and all of its interface but the words and the bindings.
    pub fn lower(&self, entry: FunctionId, launch: Launch) -> Result<(Function, Shader)> {
        let func = self.inlined(entry, FOR_EACH_KERNEL)?.clone();
        let mut environment = Environment { launch, callees: self, shader: Shader::default() };
        let func = self.run_steps(FOR_EACH_VARIANT, entry, func, Some(&mut environment))?;
        Ok((func, environment.shader))
    }

    fn inlined(&self, id: FunctionId, steps: &[Step]) -> Result<&Function> {
        let make = || self.run_steps(steps, id, self.body(id)?.clone(), None);
        self.cache.0[id].inlined.get_or_init(make).as_ref().map_err(Error::clone)
    }

    fn run_steps(
        &self,
        steps: &[Step],
        id: FunctionId,
        mut func: Function,
        mut environment: Option<&mut Environment>,
    ) -> Result<Function> {
        for step in steps {
            match *step {
                Step::Run(pass) => (func, _) = self.run_pass(pass, id, func, environment.as_deref_mut())?,
                Step::When(applies, pass) => {
                    let environment = environment.as_deref_mut().expect("the table has conditions only for variants");
                    if applies(environment.launch.target) {
                        (func, _) = self.run_pass(pass, id, func, Some(environment))?;
                    }
                }
                Step::All(steps) => func = self.run_steps(steps, id, func, environment.as_deref_mut())?,
                Step::AllWhen(applies, steps) => {
                    if environment.as_ref().is_some_and(|environment| applies(environment.launch.target)) {
                        func = self.run_steps(steps, id, func, environment.as_deref_mut())?;
                    }
                }
                Step::Specialized(steps) => {
                    if environment.as_ref().is_some_and(|environment| !environment.launch.variant.constants.is_empty())
                    {
                        func = self.run_steps(steps, id, func, environment.as_deref_mut())?;
                    }
                }
                Step::Repeat { pass, then, at_most } => {
                    for _ in 0..at_most {
                        let changed;
                        (func, changed) = self.run_pass(pass, id, func, environment.as_deref_mut())?;
                        if !changed {
                            break;
                        }
                        func = self.run_steps(then, id, func, environment.as_deref_mut())?;
                    }
                }
            }
        }
        Ok(func)
    }

    fn run_pass(
        &self,
        pass: Pass,
        id: FunctionId,
        func: Function,
        environment: Option<&mut Environment>,
    ) -> Result<(Function, bool)> {
        let stopwatch = self.tracer.map(|tracer| tracer.borrow().start());
        let (func, changed) = pass.run(func, self, environment)?;
        if let (Some(tracer), Some(stopwatch)) = (self.tracer, stopwatch) {
            let mut tracer = tracer.borrow_mut();
            tracer.stop(pass.name, stopwatch);
            tracer.take_snapshot(pass.name, id, &self.linked.functions[id].name, &func);
        }
        if cfg!(debug_assertions)
            && let Err(error) = verify(&func)
        {
            panic!("after the pass `{}`: {error}", pass.name);
        }
        Ok((func, changed))
    }
}

impl Callees for Runner<'_> {
    fn body(&self, id: FunctionId) -> Result<&Function> {
        let source = &self.linked.functions[id];
        let make = || {
            self.run_steps(FOR_EACH_FUNCTION, id, source.body.clone(), None).map_err(|error| error.within(&source.name))
        };
        self.cache.0[id].ready_to_inline.get_or_init(make).as_ref().map_err(Error::clone)
    }

    fn is_pure(&self, id: FunctionId) -> bool {
        self.linked.functions[id].is_pure
    }

    fn is_builtin(&self, id: FunctionId) -> bool {
        self.linked.functions[id].is_builtin
    }

    fn target(&self) -> &Target {
        self.target
    }

    fn denormal_arithmetic(&self) -> Result<(FunctionId, &Function)> {
        let id = self.linked.with_denormals.expect("it is linked for every target that emulates denormals");
        Ok((id, self.inlined(id, INLINE_ALL)?))
    }
}
