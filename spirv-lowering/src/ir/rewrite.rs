//! Copies a function through the builder, which is how most passes work.
//!
//! A copy folds every instruction again, leaves out dead values and untaken branches, merges straight chains of blocks,
//! and has a single return. A pass adds a rule that may replace any instruction or leaf.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::*;
use crate::error::{Error, Result};

/// Copies `source`. `rule` gets each value of `source` with its operands already copied, and returns its replacement,
/// or `None` to keep it.
pub fn rewrite(
    source: &Function,
    mut rule: impl FnMut(&mut Builder, Value, &[Value]) -> Result<Option<Value>>,
) -> Result<Function> {
    let mut b = Builder::new();
    b.func.results = source.results.clone();
    b.func.regions = source.regions.clone();
    b.func.values.reserve(source.values.len());
    b.func.blocks.reserve(source.blocks.len());
    let params = &source.blocks[Function::ENTRY].params;
    let args: Vec<_> = params.iter().map(|&param| b.func.add_param(Function::ENTRY, source.ty(param))).collect();
    let results = copy_body(&mut b, source, &args, &mut rule)?;
    b.terminate(Terminator::Return(results));
    b.finish()
}

/// Like [`rewrite`] for a kernel, whose copy runs only in the work-items for which `condition` holds.
pub fn rewrite_under(
    kernel: &Function,
    condition: impl FnOnce(&mut Builder) -> Value,
    mut rule: impl FnMut(&mut Builder, Value, &[Value]) -> Result<Option<Value>>,
) -> Result<Function> {
    let (mut b, mut copied) = (Builder::new(), Ok(Vec::new()));
    b.func.regions = kernel.regions.clone();
    let condition = condition(&mut b);
    b.when(condition, |b| copied = copy_body(b, kernel, &[], &mut rule));
    copied?;
    b.finish()
}

/// A copy with no rule: constant folding, and the removal of dead code, copies and unreachable blocks.
///
/// ```text
/// x = add a, 0
/// y = mul x, b              =>     return a
/// return x
/// ```
pub fn simplify(source: &Function) -> Result<Function> {
    rewrite(source, |_, _, _| Ok(None))
}

/// An edge of the copy whose destination has not been made yet.
#[derive(Clone)]
struct Arrival {
    from: Block,
    edge: usize,
    args: Vec<Value>,
}

pub type Rule<'a> = dyn FnMut(&mut Builder, Value, &[Value]) -> Result<Option<Value>> + 'a;

/// Appends the body of the reducible function `source`, and returns its results.
pub fn copy_body(b: &mut Builder, source: &Function, args: &[Value], rule: &mut Rule) -> Result<Vec<Value>> {
    b.charge(source.values.len() + source.blocks.len())?;
    let cfg = Cfg::new(source);
    let live = live_values(source, &cfg);
    let mut copies: SecondaryMap<Value, Option<Value>> = SecondaryMap::with_capacity(source.values.len());
    let mut copy = |b: &mut Builder, copies: &SecondaryMap<_, _>, value: Value| -> Result<Option<Value>> {
        let inst = &source.values[value];
        let args = inst.args.iter().map(|&arg| copy_of(copies, arg)).collect::<Result<Values>>()?;
        Ok(Some(match (rule(b, value, &args)?, inst.op) {
            (Some(replacement), _) => replacement,
            (None, Op::Address(Object::Slot(slot), _)) => b.copy_slot(source, slot),
            (None, op) => b.ins(op, inst.ty, &args),
        }))
    };
    for (value, inst) in &source.values {
        if inst.op.is_leaf() && live.contains(value) {
            copies[value] = copy(b, &copies, value)?;
        }
    }

    let mut arrivals: SecondaryMap<Block, Vec<Arrival>> = SecondaryMap::new();
    // For each loop, the copy of its header and which parameters that has.
    let mut headers: SecondaryMap<Block, Option<(Block, Vec<usize>)>> = SecondaryMap::new();
    let mut returns = Vec::new();
    let placeholder = || Edge::to(Function::ENTRY);
    for &block in &cfg.order {
        let data = &source.blocks[block];
        let live_params = || data.params.iter().copied().enumerate().filter(|&(_, param)| live.contains(param));
        if block == Function::ENTRY {
            data.params.iter().zip(args).for_each(|(&param, &arg)| copies[param] = Some(arg));
        } else if arrivals[block].is_empty() {
            continue;
        } else {
            let is_header = cfg.is_header(block);
            let changes_in_loop = |(index, param): (usize, Value)| {
                cfg.back_edges(block)
                    .any(|(from, edge)| source.blocks[from].terminator.edges()[edge].args[index] != param)
            };
            let varying: Vec<bool> = live_params().map(changes_in_loop).collect();
            let values = join(b, &std::mem::take(&mut arrivals[block]), is_header.then_some(&varying));
            live_params().zip(&values).for_each(|((_, param), &value)| copies[param] = Some(value));
            if is_header {
                b.func.blocks[b.block].unroll = data.unroll;
                let made = &b.blocks[b.block].params;
                let kept = (0..values.len()).filter(|&index| made.binary_search(&values[index]).is_ok());
                headers[block] = Some((b.block, kept.collect()));
            }
        }
        for &value in data.insts.iter().filter(|&&value| live.contains(value)) {
            copies[value] = copy(b, &copies, value)?;
        }
        b.check()?;

        let taken = match &data.terminator {
            Terminator::Return(values) => {
                let args = values.iter().map(|&value| copy_of(&copies, value)).collect::<Result<_>>()?;
                b.terminate(Terminator::Jump(placeholder()));
                returns.push(Arrival { from: b.block, edge: 0, args });
                continue;
            }
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(condition, edges) => {
                let condition = copy_of(&copies, *condition)?;
                b.terminate(Terminator::Branch(condition, [placeholder(), placeholder()]));
                match b.constant(condition) {
                    Some(0) => &edges[1..],
                    Some(_) => &edges[..1],
                    None => &edges[..],
                }
            }
        };
        if taken.len() == 1 {
            b.terminate(Terminator::Jump(placeholder()));
        }
        for (index, edge) in taken.iter().enumerate() {
            let passed =
                edge.args.iter().zip(&source.blocks[edge.to].params).filter(|(_, param)| live.contains(**param));
            let args: Vec<Value> = passed.map(|(&arg, _)| copy_of(&copies, arg)).collect::<Result<_>>()?;
            match &headers[edge.to] {
                Some((header, kept)) => {
                    let args = kept.iter().map(|&index| args[index]).collect();
                    b.func.blocks[b.block].terminator.edges_mut()[index] = Edge { to: *header, args };
                }
                None => arrivals[edge.to].push(Arrival { from: b.block, edge: index, args }),
            }
        }
    }
    if returns.is_empty() {
        // The function never returns, so whatever follows is unreachable.
        b.block = b.new_block();
        return Ok(source.results.iter().map(|&ty| b.int(ty, 0)).collect());
    }
    Ok(join(b, &returns, None))
}

fn copy_of(copies: &SecondaryMap<Value, Option<Value>>, value: Value) -> Result<Value> {
    copies[value].ok_or_else(|| Error::Invalid(format!("{value} is used before it is defined")))
}

/// Continues where `arrivals` meet, and returns the values that they bring. For a loop's header, `varying` says which
/// of them need a parameter even if all arrivals agree.
fn join(b: &mut Builder, arrivals: &[Arrival], varying: Option<&[bool]>) -> Vec<Value> {
    let mut values = arrivals[0].args.clone();
    if let ([only], None) = (arrivals, varying)
        && matches!(b.blocks[only.from].terminator, Terminator::Jump(_))
    {
        b.block = only.from;
        return values;
    }
    b.block = b.new_block();
    let mut kept = Vec::new();
    for (index, value) in values.iter_mut().enumerate() {
        if varying.is_some_and(|varying| varying[index]) || arrivals.iter().any(|other| other.args[index] != *value) {
            *value = b.func.add_param(b.block, b.func.ty(*value));
            kept.push(index);
        }
    }
    for arrival in arrivals {
        let args = kept.iter().map(|&index| arrival.args[index]).collect();
        b.func.blocks[arrival.from].terminator.edges_mut()[arrival.edge] = Edge { to: b.block, args };
    }
    values
}

/// The values that an effect, a branch or a result depends on. A store to an array counts as an effect only if the
/// array has a live read, and likewise a save. Removing the others also spares NVIDIA's compiler some crashes.
fn live_values(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut owners: SecondaryMap<Value, Option<(Block, u32)>> = SecondaryMap::with_capacity(func.values.len());
    let mut stores: SecondaryMap<Region, Vec<Value>> = SecondaryMap::new();
    let mut saves: FxHashMap<Channel, Vec<Value>> = FxHashMap::default();
    let mut work = Vec::new();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        (0..).zip(&data.params).for_each(|(index, &param)| owners[param] = Some((block, index)));
        for &value in &data.insts {
            match func.op(value) {
                Op::Store(Access { space: Space::Region(region), .. }) => stores[region].push(value),
                Op::Save(channel) => saves.entry(channel).or_default().push(value),
                op if op.has_effect() => work.push(value),
                _ => {}
            }
        }
        work.extend(data.terminator.operands());
    }
    let mut live = EntitySet::with_capacity(func.values.len());
    while let Some(value) = work.pop() {
        if !live.insert(value) {
            continue;
        }
        work.extend(func.args(value));
        if let Some(Access { space: Space::Region(region), .. }) = func.op(value).access() {
            work.append(&mut stores[region]);
        }
        if let Op::Restore(channel) = func.op(value) {
            work.extend(saves.remove(&channel).unwrap_or_default());
        }
        if let Some((block, index)) = owners[value] {
            work.extend(
                cfg.preds[block]
                    .iter()
                    .map(|&(from, edge)| func.blocks[from].terminator.edges()[edge].args[index as usize]),
            );
        }
    }
    live
}
