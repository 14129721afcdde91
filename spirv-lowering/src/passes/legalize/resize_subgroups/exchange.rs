//! Sub-group operations through local memory. The whole work-group must reach each of them together.
//!
//! An exchange is stores, one barrier, and loads. Exchanges take turns on two halves of the memory, so the barrier of
//! each also keeps the loads of the one before from the stores of the one after.
//!
//! For ballots and arithmetic, each *team* first combines its values, and publishes only the result. A team is one of
//! Vulkan's sub-groups, or a single work-item if there are none.

use cranelift_entity::{EntitySet, SecondaryMap};
use spirv::{GroupOperation, Scope};

use super::arithmetic::Arithmetic;
use super::{local_barrier, spans_subgroup, split};
use crate::error::Result;
use crate::ir::*;
use crate::subgroups::Subgroups;

/// More teams than this are gathered by a loop.
const MAX_UNROLLED: u32 = 8;
/// How many instructions past a shuffle are searched for others that can share its barrier.
const LOOK_AHEAD: usize = 256;

#[derive(Clone, Copy)]
pub struct Exchange {
    subgroups: Subgroups,
    /// A private variable that counts the exchanges.
    turn: Value,
}

/// The values that the latest exchange put in the rows of a half, for shuffles to read.
#[derive(Clone, PartialEq)]
struct Published {
    half: Value,
    rows: Vec<Value>,
}

fn word_access(space: Space) -> Access {
    Access::new(space, 4)
}

impl Exchange {
    /// Call this at the start of the kernel.
    pub fn new(b: &mut Builder, subgroups: Subgroups) -> Self {
        let (turn, zero) = (b.slot(Layout { size: 4, align: 4 }), b.word(0));
        b.store(word_access(Space::Private), turn, 0, zero);
        Self { subgroups, turn }
    }

    /// The number of a new exchange, and its half.
    fn begin(self, b: &mut Builder) -> (Value, Value) {
        let earlier = b.load(word_access(Space::Private), self.turn, 0, Ty::I32);
        let turn = b.binary_imm(IntOp::Add, earlier, 1);
        b.store(word_access(Space::Private), self.turn, 0, turn);
        let (memory, parity) = (b.address(Object::Exchange, 4), b.binary_imm(IntOp::And, turn, 1));
        (turn, b.offset(memory, parity, 4 * i64::from(self.subgroups.exchange_half_words())))
    }

    /// Whether `vote` holds anywhere in the work-group. Voters write the exchange's number, so the word needs no
    /// clearing. What it held at the kernel's start can give one false yes, which all work-items then get.
    pub fn any(self, b: &mut Builder, vote: Value) -> Value {
        let (turn, half) = self.begin(b);
        let word = b.offset_imm(half, 4 * i64::from(self.subgroups.exchange_half_words() - 1));
        b.when(vote, |b| {
            let args = [word, b.word(Scope::Workgroup as u32), b.word(0), turn];
            b.ins(Op::Atomic(Atomic::Store, word_access(Space::Local)), Ty::Void, &args);
        });
        local_barrier(b, Scope::Workgroup);
        let found = b.load(word_access(Space::Local), word, 0, Ty::I32);
        b.compare(IntCompare::Eq, found, turn)
    }

    pub fn replace_operations(self, mut b: Builder) -> Result<Function> {
        let cfg = Cfg::new(&b);
        let mut published_after = SecondaryMap::<Block, Option<Published>>::new();
        let mut is_defined = EntitySet::new();
        for &block in &cfg.order {
            // A back edge has no entry yet, so nothing is carried into a loop.
            let mut arriving = cfg.preds[block].iter().map(|&(from, _)| &published_after[from]);
            let mut published =
                arriving.next().filter(|&first| arriving.all(|other| other == first)).cloned().flatten();
            let (insts, terminator) = (b.reopen(block), b.blocks[block].terminator.clone());
            for (index, &value) in insts.iter().enumerate() {
                let args = b.values[value].args.clone();
                let replacement = match b.op(value) {
                    Op::Subgroup(SubgroupOp::Shuffle) => {
                        if published.as_ref().is_none_or(|known| !known.rows.contains(&args[0])) {
                            published = Some(self.publish(&mut b, &insts[index..], &is_defined));
                        }
                        published.as_ref().map(|known| self.shuffle(&mut b, known, &args))
                    }
                    Op::Subgroup(op) => {
                        published = None;
                        Some(if op == SubgroupOp::Ballot {
                            self.ballot(&mut b, args[0])
                        } else {
                            self.combine(&mut b, &args)?
                        })
                    }
                    Op::Barrier if spans_subgroup(&b, value) => {
                        b.func.values[value].args[0] = b.word(Scope::Workgroup as u32);
                        None
                    }
                    // A vote has used the other half, and the next exchange will use this one.
                    Op::Atomic(Atomic::Store, _) => {
                        published = None;
                        None
                    }
                    _ => None,
                };
                match replacement {
                    Some(tuple) if b.op(tuple) == Op::Tuple => b.func.values[value] = b.values[tuple].clone(),
                    Some(other) => b.func.alias(value, other),
                    None => {}
                }
                b.keep(value);
                is_defined.insert(value);
            }
            b.terminate(terminator);
            published_after[block] = published;
            b.check()?;
        }
        simplify(&b.finish()?)
    }

    /// Publishes the operand of the shuffle that starts `insts`, and as many of the later ones' as exist already.
    fn publish(self, b: &mut Builder, insts: &[Value], is_defined: &EntitySet<Value>) -> Published {
        let mut rows = vec![b.args(insts[0])[0]];
        for &later in insts.iter().take(LOOK_AHEAD).filter(|&&later| b.op(later) == Op::Subgroup(SubgroupOp::Shuffle)) {
            let operand = b.args(later)[0];
            let exists = is_defined.contains(operand) || b.op(operand) == Op::Param || b.op(operand).is_leaf();
            if exists && !rows.contains(&operand) && rows.len() < self.subgroups.exchange_rows() as usize {
                rows.push(operand);
            }
        }
        let ((_, half), place) = (self.begin(b), self.subgroups.place(b));
        let own = b.offset(half, place, 4);
        for (row, &value) in rows.iter().enumerate() {
            b.store(word_access(Space::Local), own, self.row_bytes(row), value);
        }
        local_barrier(b, Scope::Workgroup);
        Published { half, rows }
    }

    fn row_bytes(self, row: usize) -> u64 {
        4 * row as u64 * u64::from(self.subgroups.row_words())
    }

    /// The place of the sub-group's first work-item.
    fn first_place(self, b: &mut Builder) -> Value {
        let id = self.subgroups.id(b);
        b.binary_imm(IntOp::Mul, id, self.subgroups.size.into())
    }

    fn shuffle(self, b: &mut Builder, published: &Published, args: &[Value]) -> Value {
        let row = published.rows.iter().position(|&value| value == args[0]).expect("the operand has been published");
        let (first, lane) =
            (self.first_place(b), b.binary_imm(IntOp::And, args[1], u64::from(self.subgroups.size - 1)));
        let place = b.binary(IntOp::Add, first, lane);
        let source = b.offset(published.half, place, 4);
        b.load(word_access(Space::Local), source, self.row_bytes(row), Ty::I32)
    }

    fn ballot(self, b: &mut Builder, vote: Value) -> Value {
        let Subgroups { size, width, .. } = self.subgroups;
        // No team spans two words of the result.
        let team = width.clamp(1, 32);
        let bits = if width == 0 {
            b.bool_to_int(vote, Ty::I32)
        } else {
            let lane = self.subgroups.vulkan_lane(b);
            let first = b.binary_imm(IntOp::And, lane, u64::from(width - team));
            let word = split::ballot_word(b, vote, first, 0, width);
            b.binary_imm(IntOp::And, word, (1 << team) - 1)
        };
        let lane = self.subgroups.lane(b);
        let shift = b.binary_imm(IntOp::And, lane, u64::from(32 - team));
        let bits = b.binary(IntOp::Shl, bits, shift);
        let totals = self.publish_totals(b, team, bits);
        let end = b.word(self.subgroups.items);
        let words = [0, 32, 64, 96].map(|bit| {
            if bit < size { self.gather(b, &totals, Arithmetic::BITS, bit..size.min(bit + 32), end) } else { b.word(0) }
        });
        b.tuple(&words)
    }

    fn combine(self, b: &mut Builder, args: &[Value]) -> Result<Value> {
        let (arithmetic, Subgroups { size, width, items }) = (Arithmetic::of(b, args)?, self.subgroups);
        let in_team = |b: &mut Builder, mode| match mode {
            _ if width > 0 => arithmetic.in_vulkan(b, mode, args[2]),
            GroupOperation::ExclusiveScan => arithmetic.identity(b),
            _ => args[2],
        };
        let total = in_team(b, GroupOperation::Reduce);
        let totals = self.publish_totals(b, width.max(1), total);
        if arithmetic.mode == GroupOperation::Reduce {
            let end = b.word(items);
            return Ok(self.gather(b, &totals, arithmetic, 0..size, end));
        }
        let (own, place) = (in_team(b, arithmetic.mode), self.subgroups.place(b));
        let own_team = b.binary_imm(IntOp::And, place, !u64::from(totals.team - 1));
        let earlier = self.gather(b, &totals, arithmetic, 0..size - totals.team, own_team);
        Ok(arithmetic.apply(b, earlier, own))
    }

    /// Each team's first work-item stores its total, a word at a time, from its own place on.
    fn publish_totals(self, b: &mut Builder, team: u32, total: Value) -> Totals {
        let ((_, half), place) = (self.begin(b), self.subgroups.place(b));
        let totals = Totals { half, team, word_step: if team == 1 { self.row_bytes(1) } else { 4 } };
        let within = b.binary_imm(IntOp::And, place, u64::from(team - 1));
        let is_first = b.compare_imm(IntCompare::Eq, within, 0);
        b.when(is_first, |b| {
            let own = b.offset(half, place, 4);
            for index in 0..b.ty(total).bytes() / 4 {
                let word = b.part(total, 4 * index, Ty::I32);
                b.store(word_access(Space::Local), own, index * totals.word_step, word);
            }
        });
        local_barrier(b, Scope::Workgroup);
        totals
    }

    /// Combines the totals of the teams at these lanes of the sub-group, as far as their places are below `end`.
    fn gather(
        self,
        b: &mut Builder,
        totals: &Totals,
        arithmetic: Arithmetic,
        lanes: std::ops::Range<u32>,
        end: Value,
    ) -> Value {
        let first = self.first_place(b);
        let add = |b: &mut Builder, sum: Value, lane: Value| {
            let place = b.binary(IntOp::Add, first, lane);
            let (source, counts) = (b.offset(totals.half, place, 4), b.compare(IntCompare::ULt, place, end));
            let load = |index| b.load(word_access(Space::Local), source, index * totals.word_step, Ty::I32);
            let words: Values = (0..arithmetic.ty.bytes() / 4).map(load).collect();
            let total = b.join(&words, arithmetic.ty);
            let total = arithmetic.masked(b, counts, total);
            arithmetic.apply(b, sum, total)
        };
        let (identity, count) = (arithmetic.identity(b), (lanes.end - lanes.start) / totals.team);
        if count <= MAX_UNROLLED {
            return lanes.step_by(totals.team as usize).fold(identity, |sum, lane| {
                let lane = b.word(lane);
                add(b, sum, lane)
            });
        }
        let (sum, access, count) =
            (b.slot(Layout { size: 8, align: 8 }), Access::new(Space::Private, 8), b.word(count));
        b.store(access, sum, 0, identity);
        b.repeat(count, |b, index| {
            let skipped = b.binary_imm(IntOp::Mul, index, totals.team.into());
            let (earlier, lane) =
                (b.load(access, sum, 0, arithmetic.ty), b.binary_imm(IntOp::Add, skipped, lanes.start.into()));
            let later = add(b, earlier, lane);
            b.store(access, sum, 0, later);
        });
        b.load(access, sum, 0, arithmetic.ty)
    }
}

/// The totals that the latest exchange has published.
struct Totals {
    half: Value,
    /// The work-items of a team.
    team: u32,
    /// The bytes from one word of a total to the next.
    word_step: u64,
}
