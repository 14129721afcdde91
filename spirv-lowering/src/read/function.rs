//! Reads one function: its parameters, blocks and control flow, and the dispatch of its other instructions.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{FunctionParameterAttribute, Op as Spv};

use super::lines::SourceLocation;
use super::marks::Path;
use super::module::{Id, Instruction, Line, Module, invalid, unsupported};
use super::types::Type;
use super::{Linker, Unit};
use crate::error::Result;
use crate::ir::*;

/// A SPIR-V value, split into scalars.
#[derive(Clone)]
pub struct Typed {
    pub ty: Rc<Type>,
    pub lanes: Values,
}

/// An instruction that has a result. `inst` has only the operands after the result's id.
#[derive(Clone, Copy)]
pub struct Expression<'e> {
    pub ty: &'e Type,
    pub id: Id,
    pub inst: Instruction<'e>,
}

/// A phi is a private variable that its predecessors store to. Promotion turns it back into a value.
struct Phi {
    address: Value,
    incoming: Id,
}

pub(super) struct Reader<'l, 'a> {
    pub linker: &'l mut Linker<'a>,
    pub unit: Unit,
    pub module: &'a Module<'a>,
    pub b: Builder,
    pub values: FxHashMap<Id, Typed>,
    /// Module-scope values that took instructions to compute, and so hold for the current block only.
    pub block_values: FxHashMap<Id, Typed>,
    /// The labels of this function, and the blocks of those that have been reached.
    labels: FxHashMap<Id, Option<Block>>,
    unread: Vec<Id>,
    phi_addresses: FxHashMap<Id, Value>,
    /// By predecessor.
    phis: FxHashMap<Id, Vec<Phi>>,
    /// Where the current instruction comes from.
    pub line: Option<Line>,
    pub call_locations: CallLocations,
    /// For the results of access chains, in a program that is to be checked.
    pub paths: FxHashMap<Id, Path>,
    /// See [`Reader::note_components`].
    pub components: Vec<Value>,
}

/// Where a function first calls each of the program's functions.
pub type CallLocations = FxHashMap<FunctionId, SourceLocation>;

pub(super) fn read(linker: &mut Linker, unit: Unit, id: Id, function: FunctionId) -> Result<(Function, CallLocations)> {
    let mut reader = Reader::new(linker, unit);
    reader.b.func.results = reader.linker.declared[function].results.clone();
    let first = reader.survey(id)?;
    let params = reader.b.blocks[Function::ENTRY].params.iter().map(|&param| reader.b.ty(param));
    if !params.eq(reader.linker.declared[function].params.iter().copied()) {
        return invalid("the parameters differ from the function's type");
    }
    let start = reader.block(first)?;
    reader.b.jump(start, &[]);
    // Each block is read after one of its predecessors, and so after all that dominate it.
    while let Some(label) = reader.unread.pop() {
        reader.read_block(label).map_err(|error| error.at(reader.linker.location(unit, reader.line)))?;
    }
    reader.drop_unused_components();
    let body = reader.b.finish()?;
    if matches!(unit, Unit::User(_)) || cfg!(debug_assertions) {
        verify(&body)?;
    }
    Ok((body, reader.call_locations))
}

impl<'l, 'a> Reader<'l, 'a> {
    pub fn new(linker: &'l mut Linker<'a>, unit: Unit) -> Self {
        Reader {
            module: linker.module(unit),
            linker,
            unit,
            b: Builder::new(),
            values: FxHashMap::default(),
            block_values: FxHashMap::default(),
            labels: FxHashMap::default(),
            unread: Vec::new(),
            phi_addresses: FxHashMap::default(),
            phis: FxHashMap::default(),
            line: None,
            call_locations: CallLocations::default(),
            paths: FxHashMap::default(),
            components: Vec::new(),
        }
    }

    pub fn ty(&mut self, id: Id) -> Result<Rc<Type>> {
        self.linker.ty(self.unit, id)
    }

    pub fn pointee(&mut self, pointer: &Type) -> Result<Rc<Type>> {
        self.linker.pointee(self.unit, pointer)
    }

    pub fn value(&mut self, id: Id) -> Result<Typed> {
        let value = match self.values.get(&id).or_else(|| self.block_values.get(&id)) {
            Some(value) => value.clone(),
            None => self.module_value(id)?,
        };
        self.linker.charge(value.lanes.len() / 4)?;
        Ok(value)
    }

    pub fn operand(&mut self, inst: Instruction, index: usize) -> Result<Typed> {
        self.value(inst.word(index)?)
    }

    pub fn lanes(&mut self, inst: Instruction, index: usize) -> Result<Values> {
        Ok(self.operand(inst, index)?.lanes)
    }

    pub fn scalar(&mut self, inst: Instruction, index: usize) -> Result<Value> {
        match self.lanes(inst, index)?[..] {
            [value] => Ok(value),
            _ => invalid(format!("Op{:?} needs a scalar operand", inst.op)),
        }
    }

    /// The scalars of all these operands, in order.
    pub fn all_lanes(&mut self, ids: &[Id]) -> Result<Values> {
        let mut lanes = Values::new();
        for &id in ids {
            lanes.extend(self.value(id)?.lanes);
        }
        Ok(lanes)
    }

    /// Applies `apply` to the first `count` operands one lane at a time. A scalar operand stands for all lanes.
    pub fn each_lane(
        &mut self,
        e: Expression,
        count: usize,
        mut apply: impl FnMut(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Values> {
        let operands: Vec<Values> = (0..count).map(|index| self.lanes(e.inst, index)).collect::<Result<_>>()?;
        if operands.iter().any(|lanes| lanes.len() != 1 && lanes.len() as u64 != e.ty.scalars) || count == 0 {
            return invalid(format!("the operands of Op{:?} differ in width from its result", e.inst.op));
        }
        let lane = |index: usize| operands.iter().map(|lanes| lanes[index.min(lanes.len() - 1)]).collect::<Values>();
        (0..e.ty.fields()?.len()).map(|index| apply(self, &lane(index))).collect()
    }

    pub fn zeros(&mut self, ty: &Type) -> Result<Values> {
        Ok(ty.fields()?.iter().map(|&(ty, _)| self.b.int(ty, 0)).collect())
    }

    /// Reads the parameters, notes the labels and phis, and returns the first label.
    fn survey(&mut self, id: Id) -> Result<Id> {
        let mut cursor = self.module.from(id)?;
        let mut first = None;
        loop {
            let inst = cursor.take()?;
            match inst.op {
                Spv::FunctionParameter => self.parameter(inst)?,
                Spv::Label => {
                    self.labels.insert(inst.word(0)?, None);
                    first = first.or(Some(inst.word(0)?));
                }
                Spv::Phi => {
                    let layout = self.ty(inst.word(0)?)?.layout;
                    let address = self.b.slot(layout);
                    self.phi_addresses.insert(inst.word(1)?, address);
                    for &[incoming, from] in inst.rest(2).as_chunks().0 {
                        self.phis.entry(from).or_default().push(Phi { address, incoming });
                    }
                }
                Spv::FunctionEnd => return first.map_or_else(|| invalid("the function has no body"), Ok),
                _ => {}
            }
        }
    }

    fn parameter(&mut self, inst: Instruction) -> Result<()> {
        let (ty, id) = (self.ty(inst.word(0)?)?, inst.word(1)?);
        let mut lanes: Values =
            ty.fields()?.iter().map(|&(ty, _)| self.b.func.add_param(Function::ENTRY, ty)).collect();
        if self.module.has_attribute(id, FunctionParameterAttribute::ByVal) {
            let layout = self.pointee(&ty)?.layout;
            let layout = self.decorated_layout(id, layout);
            let (own, size) = (self.b.slot(layout), self.b.int(Ty::I64, layout.size));
            let source = (lanes[0], Access::new(ty.space()?, layout.align));
            super::memory::copy(&mut self.b, (own, Access::new(Space::Private, layout.align)), source, size);
            lanes[0] = own;
        }
        self.define(id, ty, lanes)
    }

    fn block(&mut self, label: Id) -> Result<Block> {
        let Some(block) = self.labels.get_mut(&label) else {
            return invalid(format!("%{label} is not a label of this function"));
        };
        Ok(*block.get_or_insert_with(|| {
            self.unread.push(label);
            self.b.new_block()
        }))
    }

    fn read_block(&mut self, label: Id) -> Result<()> {
        let block = self.block(label)?;
        self.b.block = block;
        self.block_values.clear();
        let mut cursor = self.module.from(label)?;
        cursor.take()?;
        loop {
            let inst = cursor.take()?;
            self.line = cursor.line;
            let start = self.position();
            match inst.op {
                Spv::Branch
                | Spv::BranchConditional
                | Spv::Switch
                | Spv::Return
                | Spv::ReturnValue
                | Spv::Unreachable => {
                    for phi in self.phis.remove(&label).unwrap_or_default() {
                        let value = self.value(phi.incoming)?;
                        self.store(Access::new(Space::Private, value.ty.layout.align), phi.address, &value)?;
                    }
                    return self.terminator(inst);
                }
                Spv::Label | Spv::FunctionEnd => return invalid(format!("block %{label} has no terminator")),
                Spv::LoopMerge => {
                    let control = spirv::LoopControl::from_bits_retain(inst.word(2)?);
                    self.b.func.blocks[block].unroll = match control {
                        _ if control.contains(spirv::LoopControl::DONT_UNROLL) => Unroll::No,
                        _ if control.intersects(spirv::LoopControl::UNROLL | spirv::LoopControl::PARTIAL_COUNT) => {
                            Unroll::Yes
                        }
                        _ => Unroll::Unspecified,
                    };
                }
                Spv::SelectionMerge | Spv::LifetimeStart | Spv::LifetimeStop | Spv::AssumeTrueKHR => {}
                Spv::Store | Spv::CopyMemory | Spv::CopyMemorySized => self.memory_statement(inst)?,
                Spv::AtomicStore
                | Spv::AtomicFlagClear
                | Spv::ControlBarrier
                | Spv::MemoryBarrier
                | Spv::GroupWaitEvents => {
                    self.sync_statement(inst)?;
                }
                Spv::SubgroupBlockWriteINTEL | Spv::SubgroupImageBlockWriteINTEL => self.write_block(inst)?,
                Spv::ImageWrite => self.write_image(inst)?,
                _ => {
                    let (Ok(ty), Ok(id)) = (inst.word(0), inst.word(1)) else {
                        return unsupported(format!("Op{:?}", inst.op));
                    };
                    let ty = self.ty(ty)?;
                    let lanes = self.expression(Expression { ty: &ty, id, inst: inst.skip(2) })?;
                    self.define(id, ty, lanes)?;
                    if inst.op == Spv::Bitcast {
                        self.follow_cast(inst.word(2)?, id);
                    }
                }
            }
            self.b.check()?;
            self.mark_since(start);
        }
    }

    pub fn check_lanes(&mut self, id: Id, ty: &Type, lanes: &[Value]) -> Result<()> {
        self.b.check()?;
        self.linker.charge(1 + lanes.len() / 4)?;
        if ty.fields()?.iter().map(|&(ty, _)| ty).eq(lanes.iter().map(|&lane| self.b.ty(lane))) {
            return Ok(());
        }
        invalid(format!("the operands of %{id} do not give its type"))
    }

    fn define(&mut self, id: Id, ty: Rc<Type>, lanes: Values) -> Result<()> {
        self.check_lanes(id, &ty, &lanes)?;
        self.values.insert(id, Typed { ty, lanes });
        Ok(())
    }

    pub fn expression(&mut self, e: Expression) -> Result<Values> {
        match e.inst.op {
            Spv::Phi => match self.phi_addresses.get(&e.id) {
                Some(&address) => self.load(Access::new(Space::Private, e.ty.layout.align), address, e.ty),
                None => invalid("a phi is outside a function"),
            },
            Spv::FunctionCall => self.function_call(e),
            Spv::ExtInst => self.extended(e),
            op => {
                let families = [
                    Self::memory,
                    Self::arithmetic,
                    Self::conversion,
                    Self::composite,
                    Self::atomic,
                    Self::image,
                    Self::group,
                    Self::extension,
                ];
                for family in families {
                    if let Some(lanes) = family(self, e)? {
                        return Ok(lanes);
                    }
                }
                unsupported(format!("Op{op:?}"))
            }
        }
    }

    fn terminator(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Spv::Branch => {
                let to = self.block(inst.word(0)?)?;
                self.b.jump(to, &[]);
            }
            Spv::BranchConditional => {
                let condition = self.scalar(inst, 0)?;
                if let Some(constant) = self.b.constant(condition) {
                    // What the untaken side calls is then never linked.
                    let to = self.block(inst.word(if constant == 0 { 2 } else { 1 })?)?;
                    self.b.jump(to, &[]);
                } else {
                    let (if_true, if_false) = (self.block(inst.word(1)?)?, self.block(inst.word(2)?)?);
                    self.b.branch(condition, if_true, if_false);
                }
            }
            Spv::Switch => {
                let (selector, default) = (self.scalar(inst, 0)?, self.block(inst.word(1)?)?);
                let ty = self.b.ty(selector);
                let mut cases = Vec::new();
                for case in inst.rest(2).chunks(if ty == Ty::I64 { 3 } else { 2 }) {
                    let literal = Instruction { op: inst.op, operands: case }.literal(0, ty.bytes())?;
                    cases.push((literal & ty.mask(), self.block(case[case.len() - 1])?));
                }
                cases.sort();
                self.b.switch(selector, &cases, default);
            }
            Spv::ReturnValue => {
                let lanes = self.lanes(inst, 0)?;
                self.b.terminate(Terminator::Return(lanes.to_vec()));
            }
            _ => {
                let zeros = self.b.results.clone().into_iter().map(|ty| self.b.int(ty, 0)).collect();
                self.b.terminate(Terminator::Return(zeros));
            }
        }
        Ok(())
    }
}
