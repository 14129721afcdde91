//! Scalar promotion: an element of a buffer that a loop updates in every round stays in a register until the loop ends.
//!
//! ```text
//!                                    if 0 < n: s = load c[i]
//! for k in 0..n:                     for k in 0..n:
//!     c[i] += a[k]             =>        s += a[k]
//!                                    if 0 < n: store c[i], s
//! ```
//!
//! A compiler that has only the source cannot do this, because `a` may overlap `c`. A variant knows that it does not.
//! No other work-item may look at the element meanwhile, since the loop has no barrier, fence or atomic operation.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::promote_variables;
use crate::ArgFacts;
use crate::analysis::{Loops, Pointee, Provenance};
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;

/// Each element takes a register.
const MAX_ELEMENTS: usize = 32;
/// How deep the expression of an address may be.
const MAX_DEPTH: u32 = 12;

/// The loads and stores of one element, with their blocks.
type Element = Vec<(Value, Block)>;

struct Survey<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: Loops,
    dominators: Dominators,
    provenance: Provenance,
    homes: SecondaryMap<Value, Option<Block>>,
}

/// A loop that is entered by one edge, and left only by its header's branch.
struct Promotion {
    header: Block,
    entry: (Block, usize),
    /// The index of the header's edge that leaves.
    exit: usize,
    elements: Vec<Element>,
    /// The instructions inside the loop that compute the elements' addresses, each after its operands.
    addressing: Vec<Value>,
}

pub fn run(func: Function, launch: &Launch) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let loops = Loops::new(&cfg)?;
    let (mut homes, mut bodies) = (SecondaryMap::new(), SecondaryMap::<Block, Vec<Block>>::new());
    for &block in &cfg.order {
        let data = &func.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        loops.around(block).for_each(|header| bodies[header].push(block));
    }
    let stores = |&value: &Value| matches!(func.op(value), Op::Store(access) if access.space != Space::Private);
    let has_store = |body: &&Vec<Block>| body.iter().any(|&block| func.blocks[block].insts.iter().any(stores));
    // Later loops first: the edge into one may leave the header of the one before.
    let bodies: Vec<_> = cfg.order.iter().rev().map(|&block| &bodies[block]).filter(has_store).collect();
    if bodies.is_empty() {
        return Ok(func);
    }
    let (dominators, provenance) = (Dominators::new(&cfg), Provenance::new(&func, &cfg));
    let survey = Survey { func: &func, cfg: &cfg, loops, dominators, provenance, homes };
    let promotions: Vec<_> = bodies.into_iter().filter_map(|body| survey.promotion(body, launch)).collect();
    if promotions.is_empty() {
        return Ok(func);
    }
    let mut b = Builder::edit(func);
    promotions.iter().for_each(|promotion| promotion.apply(&mut b));
    promote_variables::run(simplify(&b.finish()?)?)
}

impl Survey<'_> {
    fn promotion(&self, body: &[Block], launch: &Launch) -> Option<Promotion> {
        let (func, header) = (self.func, body[0]);
        let &[entry, (latch, _)] = &self.cfg.preds[header][..] else { return None };
        let leaves = |edge: &Edge| !self.loops.contains(header, edge.to);
        let exit = func.blocks[header].terminator.edges().iter().position(leaves)?;
        if body[1..].iter().any(|&block| func.blocks[block].terminator.edges().iter().any(leaves))
            || func.blocks[header].insts.iter().any(|&value| func.op(value).has_effect())
        {
            return None;
        }
        let (mut elements, mut addressing) = (Vec::new(), Vec::new());
        for (class, accesses) in self.accesses_by_class(body)? {
            let mut members = (0..self.provenance.objects.len()).filter(|&index| self.provenance.class(index) == class);
            let is_exclusive = members.all(|index| match self.provenance.objects[index].0 {
                Object::BufferArg(arg) => {
                    matches!(launch.variant.args[arg as usize], ArgFacts::Buffer { exclusive: true, .. })
                }
                _ => false,
            });
            let is_own = |&(_, block): &(Value, Block)| block != header && self.loops.innermost(block) == Some(header);
            if !is_exclusive || !accesses.iter().all(is_own) {
                continue;
            }
            let is_store = |value: Value| matches!(func.op(value), Op::Store(_));
            let is_updated = |element: &Element| {
                element.iter().any(|&(value, _)| !is_store(value))
                    && element.iter().any(|&(value, block)| is_store(value) && self.dominators.dominates(block, latch))
            };
            for element in self.elements(&accesses).into_iter().flatten().filter(is_updated) {
                if self.is_invariant(func.args(element[0].0)[0], header, MAX_DEPTH, &mut addressing) {
                    elements.push(element);
                }
            }
        }
        (1..=MAX_ELEMENTS).contains(&elements.len()).then_some(Promotion { header, entry, exit, elements, addressing })
    }

    /// `None` if the loop has any other effect than a plain store, or goes through a pointer of unknown origin.
    fn accesses_by_class(&self, body: &[Block]) -> Option<BTreeMap<usize, Element>> {
        let mut classes: BTreeMap<usize, Element> = BTreeMap::new();
        for &block in body {
            for &value in &self.func.blocks[block].insts {
                match self.func.op(value) {
                    Op::Load(access) | Op::Store(access) if !access.volatile => {
                        for pointee in self.provenance.pointees(self.func.args(value)[0], access.space) {
                            let Pointee::Class(class) = pointee else { return None };
                            classes.entry(class).or_default().push((value, block));
                        }
                    }
                    op if op.is_pure() => {}
                    _ => return None,
                }
            }
        }
        Some(classes)
    }

    /// Sorts accesses by their element, if any two surely have the same or do not overlap.
    fn elements(&self, accesses: &Element) -> Option<Vec<Element>> {
        let place = |value: Value| self.func.base_and_offset(self.func.args(value)[0]);
        let mut elements: BTreeMap<(i64, Ty), Element> = BTreeMap::new();
        for &(value, block) in accesses {
            let (base, offset) = place(value);
            if base != place(accesses[0].0).0 || offset.unsigned_abs() > 1 << 48 {
                return None;
            }
            elements.entry((offset, type_in_memory(self.func, value))).or_default().push((value, block));
        }
        let mut neighbours = elements.keys().zip(elements.keys().skip(1));
        let are_apart = neighbours.all(|(&(start, ty), &(next, _))| start + ty.bytes() as i64 <= next);
        are_apart.then(|| elements.into_values().collect())
    }

    /// Whether `value` is the same in every round. What the loop computes of it is added to `steps`.
    fn is_invariant(&self, value: Value, header: Block, depth: u32, steps: &mut Vec<Value>) -> bool {
        if self.homes[value].is_none_or(|home| !self.loops.contains(header, home)) || steps.contains(&value) {
            return true;
        }
        let is_invariant = depth > 0
            && self.func.op(value).is_pure()
            && self.func.args(value).iter().all(|&arg| self.is_invariant(arg, header, depth - 1, steps));
        steps.extend(is_invariant.then_some(value));
        is_invariant
    }
}

fn type_in_memory(func: &Function, access: Value) -> Ty {
    func.ty(func.args(access).get(1).copied().unwrap_or(access))
}

/// Appends copies of instructions, and adds them to `copies`.
fn recompute(b: &mut Builder, insts: &[Value], copies: &mut FxHashMap<Value, Value>) {
    for &value in insts {
        let args: Values = b.args(value).iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
        copies.insert(value, b.ins(b.op(value), b.ty(value), &args));
    }
}

impl Promotion {
    fn apply(&self, b: &mut Builder) {
        let private = Access::new(Space::Private, 8);
        let variables: Vec<Value> = self.elements.iter().map(|_| b.slot(Layout { size: 8, align: 8 })).collect();
        let transfer = |b: &mut Builder, is_inward: bool| {
            let mut copies = FxHashMap::default();
            recompute(b, &self.addressing, &mut copies);
            for (element, &variable) in self.elements.iter().zip(&variables) {
                let (first, ty) = (element[0].0, type_in_memory(b, element[0].0));
                let aligns = element.iter().filter_map(|&(value, _)| Some(b.op(value).access()?.align));
                let global = Access::new(Space::Global, aligns.min().unwrap_or(1).into());
                let address = *copies.get(&b.args(first)[0]).unwrap_or(&b.args(first)[0]);
                let [from, to] = [(global, address), (private, variable)];
                let (from, to) = if is_inward { (from, to) } else { (to, from) };
                let value = b.load(from.0, from.1, 0, ty);
                b.store(to.0, to.1, 0, value);
            }
        };

        let header = b.blocks[self.header].clone();
        let onward = open_edge(b, self.entry);
        let mut copies = header.params.iter().copied().zip(onward.args.iter().copied()).collect();
        recompute(b, &header.insts, &mut copies);
        let test = header.terminator.operands()[0];
        let runs = b.binary_imm(IntOp::Xor, *copies.get(&test).unwrap_or(&test), u64::from(self.exit == 0));
        b.when(runs, |b| transfer(b, true));
        b.terminate(Terminator::Jump(onward));

        let onward = open_edge(b, (self.header, self.exit));
        b.when(runs, |b| transfer(b, false));
        b.terminate(Terminator::Jump(onward));

        for (element, &variable) in self.elements.iter().zip(&variables) {
            for &(value, _) in element {
                let inst = &mut b.func.values[value];
                (inst.op, inst.args[0]) = (inst.op.with_access(private), variable);
            }
        }
    }
}

/// Continues in a new block on an edge, and returns the edge by which that must go on.
fn open_edge(b: &mut Builder, (from, edge): (Block, usize)) -> Edge {
    b.block = b.func.split_edge(from, edge);
    b.blocks[b.block].terminator.edges()[0].clone()
}
