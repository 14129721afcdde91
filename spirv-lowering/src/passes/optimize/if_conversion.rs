//! If-conversion: removes branches that guard only a few cheap instructions. `a ? b : c` becomes a select, and `a && b`
//! one condition.
//!
//! ```text
//! if c { x = add a, 1 }           t = add a, 1
//! else { x = b }            =>    x = select c, t, b
//! ```
//!
//! Besides being faster, this spares the structuriser a flag for every short-circuit operator.

use cranelift_entity::SecondaryMap;

use crate::error::Result;
use crate::ir::*;

/// How many simple instructions may be computed although their result might go unused.
const BUDGET: usize = 10;

pub fn run(func: Function) -> Result<Function> {
    // The checks must see what the source computes, and no more.
    if func.values.values().any(|inst| matches!(inst.op, Op::At(_))) {
        return simplify(&func);
    }
    let cfg = Cfg::new(&func);
    let mut pass = Converter { b: Builder::edit(func), preds: SecondaryMap::new(), cfg: &cfg };
    cfg.order.iter().for_each(|&block| pass.preds[block] = cfg.preds[block].len());
    // Inner conditions first.
    for &block in cfg.order.iter().rev() {
        pass.b.block = block;
        while pass.skip_empty_block() || pass.absorb_successor() || pass.flatten_choice() || pass.join_conditions() {}
    }
    simplify(&pass.b.finish()?)
}

struct Converter<'a> {
    b: Builder,
    cfg: &'a Cfg,
    /// How many edges lead to each block by now.
    preds: SecondaryMap<Block, usize>,
}

impl Converter<'_> {
    fn terminator(&self) -> &Terminator {
        &self.b.blocks[self.b.block].terminator
    }

    /// Whether the block is reached by one edge, from the current block, which it could be made part of.
    fn is_private(&self, block: Block) -> bool {
        self.preds[block] == 1 && !self.cfg.is_header(block)
    }

    /// What it costs to run the block that `edge` leads to unconditionally, if that is allowed.
    fn cost(&self, edge: &Edge) -> Option<usize> {
        let data = &self.b.blocks[edge.to];
        if !self.is_private(edge.to) || !data.params.is_empty() || data.insts.len() > 4 * BUDGET {
            return None;
        }
        let cost = |&value: &Value| match self.b.op(value) {
            Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _) => None,
            Op::Copy | Op::Cast(Cast::Bits | Cast::Trunc) | Op::Math(Math::Neg | Math::Abs) => Some(0),
            Op::Float(FloatOp::Div, _) | Op::Math(Math::Sqrt | Math::Rsqrt) if self.b.ty(value) == Ty::F64 => None,
            Op::Float(FloatOp::Div, _) | Op::Math(Math::Sqrt | Math::Rsqrt | Math::Pow | Math::Tan) => Some(6),
            Op::Math(Math::Sin | Math::Cos | Math::Exp | Math::Exp2 | Math::Log | Math::Log2) => Some(6),
            Op::Lane(_) | Op::PureCall(_) => None,
            op => op.is_pure().then_some(1),
        };
        data.insts.iter().map(cost).sum()
    }

    /// Moves the instructions of `block` to the end of the current one.
    fn hoist(&mut self, block: Block) {
        for value in std::mem::take(&mut self.b.func.blocks[block].insts) {
            self.b.keep(value);
        }
    }

    fn skip_empty_block(&mut self) -> bool {
        for (index, edge) in self.terminator().edges().iter().enumerate() {
            // A header is never skipped: that would merge two loops, and with them the points where lanes reconverge.
            if let BlockData { params, insts, terminator: Terminator::Jump(next), .. } = &self.b.blocks[edge.to]
                && params.is_empty()
                && insts.is_empty()
                && !self.cfg.is_header(edge.to)
            {
                let (skipped, next, block) = (edge.to, next.clone(), self.b.block);
                self.preds[skipped] -= 1;
                self.preds[next.to] += usize::from(self.preds[skipped] > 0);
                self.b.func.blocks[block].terminator.edges_mut()[index] = next;
                return true;
            }
        }
        false
    }

    /// Only small blocks are moved, which keeps a long chain linear. The next rewrite merges the rest.
    fn absorb_successor(&mut self) -> bool {
        let Terminator::Jump(edge) = self.terminator() else { return false };
        if !self.is_private(edge.to) || self.b.blocks[edge.to].insts.len() > 4 * BUDGET {
            return false;
        }
        let edge = edge.clone();
        for (param, arg) in std::mem::take(&mut self.b.func.blocks[edge.to].params).into_iter().zip(edge.args) {
            self.b.func.alias(param, arg);
            self.b.keep(param);
        }
        self.hoist(edge.to);
        let terminator = std::mem::take(&mut self.b.func.blocks[edge.to].terminator);
        self.b.terminate(terminator);
        true
    }

    /// One edge in place of two that lead to the same block.
    fn unite(&mut self, condition: Value, if_true: &Edge, if_false: &Edge) -> Edge {
        self.preds[if_true.to] -= 1;
        let args = if_true.args.iter().zip(&if_false.args).map(|(&a, &b)| self.b.select(condition, a, b));
        Edge { to: if_true.to, args: args.collect() }
    }

    fn flatten_choice(&mut self) -> bool {
        let Terminator::Branch(condition, edges) = self.terminator() else { return false };
        // Each side as the block to hoist, if any, its cost, and the edge that then remains.
        let sides = edges.each_ref().map(|edge| match (self.cost(edge), &self.b.blocks[edge.to].terminator) {
            (Some(cost), Terminator::Jump(next)) => (Some(edge.to), cost, next),
            _ => (None, 0, edge),
        });
        let [(first, first_cost, if_true), (second, second_cost, if_false)] = sides;
        let cost = first_cost + second_cost;
        if if_true.to != if_false.to || cost > 0 && cost + differing(if_true, if_false) / 2 > BUDGET {
            return false;
        }
        let (condition, if_true, if_false) = (*condition, if_true.clone(), if_false.clone());
        [first, second].into_iter().flatten().for_each(|block| self.hoist(block));
        let edge = self.unite(condition, &if_true, &if_false);
        self.b.terminate(Terminator::Jump(edge));
        true
    }

    /// Two branches in a row that share a destination become one.
    fn join_conditions(&mut self) -> bool {
        for (onward, inner_shared) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let Terminator::Branch(outer, edges) = self.terminator() else { return false };
            let (block, shared) = (edges[onward].to, &edges[1 - onward]);
            let Terminator::Branch(inner, inner_edges) = &self.b.blocks[block].terminator else { continue };
            let also_shared = &inner_edges[inner_shared];
            if shared.to != also_shared.to
                || self.cost(&edges[onward]).is_none_or(|cost| cost + differing(shared, also_shared) > BUDGET)
            {
                continue;
            }
            let (outer, inner) = (*outer, *inner);
            let (shared, also_shared, other) =
                (shared.clone(), also_shared.clone(), inner_edges[1 - inner_shared].clone());
            self.hoist(block);
            let reaches_inner = self.b.binary_imm(IntOp::Xor, outer, onward as u64);
            let inner_leaves = self.b.binary_imm(IntOp::Xor, inner, 1 - inner_shared as u64);
            let leaves = self.b.binary(IntOp::And, reaches_inner, inner_leaves);
            let shared = self.unite(reaches_inner, &also_shared, &shared);
            self.b.terminate(Terminator::Branch(leaves, [other, shared]));
            return true;
        }
        false
    }
}

fn differing(first: &Edge, second: &Edge) -> usize {
    first.args.iter().zip(&second.args).filter(|(a, b)| a != b).count()
}
