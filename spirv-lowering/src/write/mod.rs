//! Writes a lowered kernel as a Vulkan compute shader.
//!
//! Block parameters, and values that are used outside the construct that defines them, go through Function variables.
//! Every driver turns those back into SSA first thing.

mod arithmetic;
mod descriptors;
mod exits;
mod images;
mod memory;
mod module;
mod structure;
mod subgroups;

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op as Spv, StorageClass};

use crate::context::Launch;
use crate::error::{Error, Result};
use crate::ir::*;
use crate::{FloatControl, PerWidth, Shader, Target};
use module::{Id, Module, string};
use structure::{Condition, Statement};

struct Writer<'a> {
    m: Module,
    func: &'a Function,
    launch: &'a Launch<'a>,
    shader: Shader,
    glsl: Id,
    ids: SecondaryMap<Value, Id>,
    /// The construct that each block is in, by number, and which constructs the current code is inside.
    scopes: SecondaryMap<Block, usize>,
    homes: SecondaryMap<Value, Option<Block>>,
    is_open: Vec<bool>,
    /// The variables of values that outlive their construct, and of block parameters.
    spills: SecondaryMap<Value, Option<Id>>,
    params: SecondaryMap<Value, Option<Id>>,
    next: Id,
    announced: EntitySet<Block>,
    /// The merge blocks of the loops that the current code is inside.
    loop_merges: Vec<Id>,
    leaving: SecondaryMap<Block, BTreeSet<exits::Carrier>>,
    builtins: Vec<(BuiltIn, Id)>,
    array_variables: SecondaryMap<Region, Option<Id>>,
    array_lanes: SecondaryMap<Region, u8>,
    /// The pointer types through which global memory is reached.
    buffer_types: FxHashMap<(Id, Option<Decoration>), Id>,
    /// Or the variables, where buffers are descriptors.
    buffer_views: FxHashMap<(crate::BufferSource, Id, Option<Decoration>), Id>,
    /// The kinds of memory that some barrier, fence or atomic operation orders.
    ordered: spirv::MemorySemantics,
    /// The variable and the type of each binding.
    binding_ids: Vec<(Id, Id)>,
}

/// Adds the words and the bindings to `shader`, whose other fields the passes have filled in.
pub fn write(func: &Function, shader: Shader, launch: &Launch) -> Result<Shader> {
    let structure = structure::structure(func)?;
    let mut m = Module::new(!launch.target.features.int64);
    let word = m.scalar(Ty::I32);
    let mut writer = Writer {
        glsl: m.id(),
        next: m.variable(StorageClass::Function, word),
        m,
        func,
        launch,
        shader,
        ids: SecondaryMap::with_capacity(func.values.len()),
        scopes: SecondaryMap::new(),
        homes: SecondaryMap::with_capacity(func.values.len()),
        is_open: Vec::new(),
        spills: SecondaryMap::new(),
        params: SecondaryMap::new(),
        announced: structure.announced,
        loop_merges: Vec::new(),
        leaving: if launch.target.workarounds.forgets_loop_values {
            exits::leaving_loops(func)?
        } else {
            SecondaryMap::new()
        },
        builtins: Vec::new(),
        array_variables: SecondaryMap::new(),
        array_lanes: memory::array_lanes(func),
        buffer_types: FxHashMap::default(),
        buffer_views: FxHashMap::default(),
        ordered: memory::ordered_memory(func),
        binding_ids: Vec::new(),
    };
    writer.plan_spills(&structure.body);
    writer.is_open.clear();
    writer.read_inputs();
    if writer.statements(&structure.body)? {
        writer.m.statement(Spv::Unreachable, &[]);
    }
    writer.finish()
}

impl Writer<'_> {
    fn open_scope(&mut self) -> usize {
        self.is_open.push(true);
        self.is_open.len() - 1
    }

    fn is_visible(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| self.is_open[self.scopes[home]])
    }

    fn local_variable(&mut self, value: Value) -> Id {
        let ty = self.type_of(value);
        self.m.variable(StorageClass::Function, ty)
    }

    fn type_of(&mut self, value: Value) -> Id {
        self.m.vector(self.func.ty(value), self.func.op(value).lanes())
    }

    /// Walks the statements as writing will, to find the values that need a variable.
    fn plan_spills(&mut self, statements: &[Statement]) {
        let (scope, func) = (self.open_scope(), self.func);
        for statement in statements {
            match statement {
                Statement::Code(block) => {
                    let data = &func.blocks[*block];
                    self.scopes[*block] = scope;
                    data.params.iter().chain(&data.insts).for_each(|&value| self.homes[value] = Some(*block));
                    for used in
                        data.insts.iter().flat_map(|&value| func.args(value)).copied().chain(data.terminator.uses())
                    {
                        if !self.is_visible(used) && self.spills[used].is_none() {
                            self.spills[used] = Some(self.local_variable(used));
                        }
                    }
                }
                Statement::If(_, if_true, if_false) => {
                    [if_true, if_false].into_iter().for_each(|arm| self.plan_spills(arm))
                }
                Statement::Loop(_, body) => self.plan_spills(body),
                _ => {}
            }
        }
        self.is_open[scope] = false;
    }

    fn read_inputs(&mut self) {
        let mut push_constants = None;
        let word = self.m.scalar(Ty::I32);
        for (value, inst) in &self.func.values {
            let (class, variable, indices) = match inst.op {
                Op::Input(Input::Push(index)) => {
                    let variable = *push_constants.get_or_insert_with(|| self.push_constants());
                    (StorageClass::PushConstant, variable, vec![self.m.word(0), self.m.word(index)])
                }
                Op::Input(Input::Builtin(builtin, component, _)) => {
                    let is_vector = matches!(
                        builtin,
                        BuiltIn::GlobalInvocationId
                            | BuiltIn::LocalInvocationId
                            | BuiltIn::WorkgroupId
                            | BuiltIn::NumWorkgroups
                    );
                    let indices = Vec::from_iter(is_vector.then(|| self.m.word(component.into())));
                    (StorageClass::Input, self.builtin(builtin, is_vector), indices)
                }
                _ => continue,
            };
            let pointer_type = self.m.pointer(class, word);
            let pointer = match indices[..] {
                [] => variable,
                _ => self.m.value(Spv::AccessChain, pointer_type, &[&[variable], &indices[..]].concat()),
            };
            self.ids[value] = self.m.value(Spv::Load, word, &[pointer]);
        }
    }

    fn push_constants(&mut self) -> Id {
        let words = if self.shader.params_in_buffer { 2 } else { self.shader.param_bytes / 4 };
        let word = self.m.scalar(Ty::I32);
        let array = self.m.array(word, words);
        self.m.decorate(array, Decoration::ArrayStride, &[4]);
        let block = self.m.block(array, &[]);
        self.m.variable(StorageClass::PushConstant, block)
    }

    fn builtin(&mut self, builtin: BuiltIn, is_vector: bool) -> Id {
        if let Some(&(_, variable)) = self.builtins.iter().find(|&&(declared, _)| declared == builtin) {
            return variable;
        }
        if !is_vector {
            self.m.require(Capability::GroupNonUniform, None);
        }
        let ty = self.m.vector(Ty::I32, if is_vector { 3 } else { 1 });
        let variable = self.m.variable(StorageClass::Input, ty);
        self.m.decorate(variable, Decoration::BuiltIn, &[builtin as u32]);
        self.builtins.push((builtin, variable));
        variable
    }

    fn id(&mut self, value: Value) -> Id {
        match (self.func.op(value), self.spills[value]) {
            (Op::Const(bits), _) if self.ids[value] == 0 => {
                self.ids[value] = self.m.constant(self.func.ty(value), bits)
            }
            // An image's handle, as a number, means nothing.
            (Op::Input(Input::Image(_)), _) => return self.m.constant(self.func.ty(value), 0),
            (_, Some(variable)) if !self.is_visible(value) => {
                let ty = self.type_of(value);
                return self.m.value(Spv::Load, ty, &[variable]);
            }
            _ => {}
        }
        self.ids[value]
    }

    fn ids_of(&mut self, values: &[Value]) -> smallvec::SmallVec<[Id; 4]> {
        values.iter().map(|&value| self.id(value)).collect()
    }

    fn define(&mut self, value: Value, id: Id) {
        self.ids[value] = id;
        if let Some(variable) = self.spills[value] {
            self.m.statement(Spv::Store, &[variable, id]);
        }
    }

    fn param_variable(&mut self, param: Value) -> Id {
        let variable = self.params[param].unwrap_or_else(|| self.local_variable(param));
        *self.params[param].insert(variable)
    }

    /// Returns whether control reaches their end.
    fn statements(&mut self, statements: &[Statement]) -> Result<bool> {
        let scope = self.open_scope();
        for statement in statements {
            match statement {
                Statement::Code(block) => self.code(*block)?,
                Statement::Pass(from, index) => self.pass(&self.func.blocks[*from].terminator.edges()[*index]),
                Statement::If(condition, if_true, if_false) => self.selection(condition, [if_true, if_false])?,
                Statement::Loop(header, body) => self.repetition(*header, body)?,
                Statement::Break => self.m.statement(Spv::Branch, &self.loop_merges[self.loop_merges.len() - 1..]),
                Statement::Return => self.m.statement(Spv::Return, &[]),
            }
        }
        self.is_open[scope] = false;
        Ok(!matches!(statements.last(), Some(Statement::Break | Statement::Return)))
    }

    fn code(&mut self, block: Block) -> Result<()> {
        let data = &self.func.blocks[block];
        for &param in &data.params {
            let variable = self.param_variable(param);
            let id = self.m.scalar_value(Spv::Load, self.func.ty(param), &[variable]);
            self.define(param, id);
        }
        for &value in &data.insts {
            let inst = &self.func.values[value];
            let id = match inst.op {
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Barrier | Op::Fence => self.memory(inst)?,
                Op::Image(op) => self.image(op, &inst.args)?,
                Op::Subgroup(op) => self.subgroup(op, inst)?,
                Op::Clock(scope) => self.clock(scope),
                _ => self.arithmetic(inst)?,
            };
            self.define(value, id);
        }
        Ok(())
    }

    fn pass(&mut self, edge: &Edge) {
        for (&param, &arg) in self.func.blocks[edge.to].params.iter().zip(&edge.args) {
            let operands = [self.param_variable(param), self.id(arg)];
            self.m.statement(Spv::Store, &operands);
        }
        if self.announced.contains(edge.to) {
            let number = self.m.word(edge.to.index() as u32);
            self.m.statement(Spv::Store, &[self.next, number]);
        }
    }

    fn selection(&mut self, condition: &Condition, arms: [&Vec<Statement>; 2]) -> Result<()> {
        let condition = match condition {
            Condition::Value(value) => self.id(*value),
            Condition::Next(blocks) => {
                let next = self.m.scalar_value(Spv::Load, Ty::I32, &[self.next]);
                let mut any = None;
                for block in blocks {
                    let number = self.m.word(block.index() as u32);
                    let equal = self.m.scalar_value(Spv::IEqual, Ty::Bool, &[next, number]);
                    any = Some(any.map_or(equal, |any| self.m.scalar_value(Spv::LogicalOr, Ty::Bool, &[any, equal])));
                }
                any.unwrap_or_else(|| self.m.constant(Ty::Bool, 0))
            }
        };
        let merge = self.m.id();
        let labels = arms.map(|arm| if arm.is_empty() { merge } else { self.m.id() });
        self.m.statement(Spv::SelectionMerge, &[merge, 0]);
        self.m.statement(Spv::BranchConditional, &[condition, labels[0], labels[1]]);
        for (arm, label) in arms.into_iter().zip(labels) {
            if label != merge {
                self.m.statement(Spv::Label, &[label]);
            }
            if self.statements(arm)? && label != merge {
                self.m.statement(Spv::Branch, &[merge]);
            }
        }
        self.m.statement(Spv::Label, &[merge]);
        Ok(())
    }

    fn repetition(&mut self, block: Block, body: &[Statement]) -> Result<()> {
        let [header, first, latch, merge] = [(); 4].map(|()| self.m.id());
        let control = match self.func.blocks[block].unroll {
            Unroll::Unspecified => spirv::LoopControl::NONE,
            Unroll::Yes => spirv::LoopControl::UNROLL,
            Unroll::No | Unroll::Dispatch => spirv::LoopControl::DONT_UNROLL,
        };
        self.m.statement(Spv::Branch, &[header]);
        self.m.statement(Spv::Label, &[header]);
        self.m.statement(Spv::LoopMerge, &[merge, latch, control.bits()]);
        self.m.statement(Spv::Branch, &[first]);
        self.m.statement(Spv::Label, &[first]);
        self.false_exit(block, merge);
        if self.func.blocks[block].unroll == Unroll::Dispatch {
            self.forget_variables(body, block);
        }
        self.loop_merges.push(merge);
        if self.statements(body)? {
            self.m.statement(Spv::Branch, &[latch]);
        }
        self.loop_merges.pop();
        self.m.statement(Spv::Label, &[latch]);
        self.m.statement(Spv::Branch, &[header]);
        self.m.statement(Spv::Label, &[merge]);
        Ok(())
    }

    /// Tells the driver that what a loop's variables hold at the start of a round is of no use. It cannot see that a
    /// guarded block runs only after its variables are set, and would keep them all live round the loop.
    fn forget_variables(&mut self, statements: &[Statement], header: Block) {
        let func = self.func;
        for statement in statements {
            match statement {
                Statement::Code(block) => {
                    let data = &func.blocks[*block];
                    for &value in data.params.iter().chain(&data.insts) {
                        let is_passed = func.op(value) == Op::Param && *block != header;
                        for variable in
                            is_passed.then(|| self.param_variable(value)).into_iter().chain(self.spills[value])
                        {
                            let nothing = self.m.scalar_value(Spv::Undef, func.ty(value), &[]);
                            self.m.statement(Spv::Store, &[variable, nothing]);
                        }
                    }
                }
                Statement::If(_, if_true, if_false) => {
                    [if_true, if_false].into_iter().for_each(|arm| self.forget_variables(arm, header))
                }
                Statement::Loop(_, body) => self.forget_variables(body, header),
                Statement::Pass(..) | Statement::Break | Statement::Return => {}
            }
        }
    }

    /// Declares `capability`, or fails with the name of what needs it if the device lacks it.
    fn need(&mut self, has: bool, capability: Capability, extension: Option<&'static str>, what: &str) -> Result<()> {
        self.m.require(capability, extension);
        if has { Ok(()) } else { Err(Error::Unsupported(format!("{what}, which the device lacks"))) }
    }

    fn finish(mut self) -> Result<Shader> {
        let target = self.launch.target;
        for (ty, has, capability, what) in [
            (Ty::I8, target.features.int8, Capability::Int8, "8-bit integers"),
            (Ty::I16, target.features.int16, Capability::Int16, "16-bit integers"),
            (Ty::I64, target.features.int64, Capability::Int64, "64-bit integers"),
            (Ty::F16, target.features.float16, Capability::Float16, "half precision (cl_khr_fp16)"),
            (Ty::F64, target.features.float64, Capability::Float64, "double precision (cl_khr_fp64)"),
        ] {
            if self.m.uses(ty) {
                self.need(has, capability, None, what)?;
            }
        }
        let m = &mut self.m;
        m.require(Capability::Shader, None);
        let mut addressing = spirv::AddressingModel::Logical;
        if !target.features.buffer_descriptors {
            addressing = spirv::AddressingModel::PhysicalStorageBuffer64;
            m.require(Capability::PhysicalStorageBufferAddresses, Some("SPV_KHR_physical_storage_buffer"));
        }
        let mut model = spirv::MemoryModel::GLSL450;
        if target.features.vulkan_memory_model {
            model = spirv::MemoryModel::Vulkan;
            m.require(Capability::VulkanMemoryModel, Some("SPV_KHR_vulkan_memory_model"));
            m.require(Capability::VulkanMemoryModelDeviceScope, None);
        }
        let (main, label, void) = (m.id(), m.id(), m.scalar(Ty::Void));
        let signature = m.declare_type(Spv::TypeFunction, &[void]);
        m.function[0].push(Spv::Function, &[void, main, 0, signature]);
        m.function[0].push(Spv::Label, &[label]);
        m.statement(Spv::FunctionEnd, &[]);

        m.preamble.push(Spv::ExtInstImport, &[vec![self.glsl], string("GLSL.std.450")].concat());
        m.preamble.push(Spv::MemoryModel, &[addressing as u32, model as u32]);
        let interface = self.builtins.iter().map(|&(_, variable)| variable).collect();
        let entry_point = [vec![spirv::ExecutionModel::GLCompute as u32, main], string("main"), interface];
        m.preamble.push(Spv::EntryPoint, &entry_point.concat());
        let size = self.launch.variant.local_size;
        let [x, y, z] = if self.shader.uses_subgroups { [size.iter().product(), 1, 1] } else { size };
        m.preamble.push(Spv::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, x, y, z]);
        declare_float_modes(m, main, target);
        Ok(Shader { words: self.m.finish(), ..self.shader })
    }
}

/// Asks for as much of IEEE 754 as the device offers.
fn declare_float_modes(m: &mut Module, main: Id, target: &Target) {
    let has = &target.features;
    let used = PerWidth::from([Ty::F16, Ty::F32, Ty::F64].map(|ty| m.uses(ty)));
    let special_values = FloatControl::new(has.preserve_special_values, PerWidth::NONE);
    let mut rounding = has.round_to_nearest;
    if target.workarounds.rounding_mode_keeps_denormals {
        rounding = FloatControl::new(PerWidth { f32: false, ..rounding.widths }, rounding.tied);
    }
    for (control, mode, capability) in [
        (special_values, ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve),
        (has.preserve_denormals, ExecutionMode::DenormPreserve, Capability::DenormPreserve),
        (rounding, ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
    ] {
        for bits in [16, 32, 64].into_iter().filter(|&bits| control.declared_for(used).of(bits)) {
            m.require(capability, Some("SPV_KHR_float_controls"));
            m.preamble.push(Spv::ExecutionMode, &[main, mode as u32, bits as u32]);
        }
    }
}
