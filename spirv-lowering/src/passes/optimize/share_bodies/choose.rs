//! Estimates what inlining would make of a kernel, and picks the functions whose copies would add the most.

use rustc_hash::FxHashMap;

use super::pauses::depends_on_lanes;
use crate::context::Callees;
use crate::error::{Error, Result};
use crate::ir::*;
use crate::limits::MAX_INSTRUCTIONS;
use crate::passes::optimize::unroll;

/// About how many instructions a call of a shared body takes.
const CALL_SIZE: u64 = 24;
/// A smaller function is always inlined.
const SMALLEST_SHARED: u64 = 4 * CALL_SIZE;

struct Node {
    id: Option<FunctionId>,
    /// Its own instructions, after unrolling.
    size: u64,
    /// The index of each callee, and how many copies of that call unrolling makes.
    calls: Vec<(usize, u64)>,
    /// The calls of it, in all functions together.
    sites: u64,
    /// It, or something that it calls, uses an image, which must be known at compile time.
    uses_images: bool,
    /// Likewise, an instruction whose effect depends on which work-items run it together.
    depends_on_lanes: bool,
    /// It is a builtin with an effect, which counts on constant arguments folding it down.
    must_fold: bool,
}

/// The functions that a kernel reaches, callees before their callers, and the kernel last.
pub struct CallGraph {
    nodes: Vec<Node>,
    indices: FxHashMap<FunctionId, usize>,
}

pub fn unrolled_size(func: &Function) -> Result<u64> {
    let cfg = Cfg::new(func);
    let copies = unroll::expected_copies(func, &cfg)?;
    Ok(cfg.order.iter().map(|&block| copies[block] * (func.blocks[block].insts.len() as u64 + 1)).sum())
}

impl CallGraph {
    pub fn new(kernel: &Function, callees: &dyn Callees) -> Result<Self> {
        let mut graph = CallGraph { nodes: Vec::new(), indices: FxHashMap::default() };
        graph.add(None, kernel, callees)?;
        Ok(graph)
    }

    fn add(&mut self, id: Option<FunctionId>, func: &Function, callees: &dyn Callees) -> Result<usize> {
        let cfg = Cfg::new(func);
        let copies = unroll::expected_copies(func, &cfg)?;
        let must_fold = id.is_some_and(|id| callees.is_builtin(id) && !callees.is_pure(id));
        let mut node =
            Node { id, size: 0, calls: Vec::new(), sites: 0, uses_images: false, depends_on_lanes: false, must_fold };
        for &block in &cfg.order {
            node.size += copies[block] * u64::from(block != Function::ENTRY);
            for &value in &func.blocks[block].insts {
                node.uses_images |= matches!(func.op(value), Op::Image(_));
                node.depends_on_lanes |= depends_on_lanes(func, value);
                let Some(callee) = func.op(value).callee() else {
                    node.size += copies[block] * u64::from(!matches!(func.op(value), Op::Lane(_)));
                    continue;
                };
                let index = match self.indices.get(&callee) {
                    Some(&index) => index,
                    None => self.add(Some(callee), callees.body(callee)?, callees)?,
                };
                node.calls.push((index, copies[block]));
                node.uses_images |= self.nodes[index].uses_images;
                node.depends_on_lanes |= self.nodes[index].depends_on_lanes;
                self.nodes[index].sites += copies[block];
            }
        }
        self.indices.extend(id.map(|id| (id, self.nodes.len())));
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    pub fn inlined_size(&self) -> u64 {
        self.plan(|_, _| false).1
    }

    /// The functions that `is_worth_it` picks, given each one's size, and the size of the whole kernel with them shared.
    fn plan(&self, is_worth_it: impl Fn(&Node, u64) -> bool) -> (Vec<FunctionId>, u64) {
        let (mut shared, mut total) = (Vec::new(), 0u64);
        // What a call of each function adds to its caller.
        let mut added: Vec<u64> = Vec::new();
        for node in &self.nodes {
            let calls = node.calls.iter().map(|&(callee, copies)| added[callee].saturating_mul(copies));
            let size = calls.fold(node.size, u64::saturating_add);
            let can_be_shared = !(node.uses_images || node.depends_on_lanes || node.must_fold);
            if node.id.is_some() && !(can_be_shared && is_worth_it(node, size)) {
                added.push(size);
                continue;
            }
            shared.extend(node.id);
            total = total.saturating_add(size);
            added.push(CALL_SIZE);
        }
        shared.reverse();
        (shared, total)
    }

    /// The fewest functions, callers first, that bring the kernel within `limit`, or else close to its smallest size.
    pub fn choose(&self, limit: u64) -> Result<Vec<FunctionId>> {
        let (shared, size) = if limit == 0 {
            self.plan(|_, _| true)
        } else {
            let saves = |least: u64| {
                self.plan(|node, size| size >= SMALLEST_SHARED && size.saturating_mul(node.sites - 1) >= least)
            };
            let savings = std::iter::successors(Some(MAX_INSTRUCTIONS as u64), |least| Some(least * 3 / 4));
            let mut plans: Vec<_> = savings.take_while(|&least| least >= SMALLEST_SHARED).map(saves).collect();
            let smallest = plans.iter().map(|&(_, size)| size).min().unwrap_or(0);
            let enough = limit.max(smallest.saturating_add(smallest / 10));
            plans.swap_remove(plans.iter().position(|&(_, size)| size <= enough).unwrap_or(0))
        };
        // Most of a builtin folds away, so this leaves room for what the builder may yet accept.
        if size > 16 * MAX_INSTRUCTIONS as u64 {
            return Err(Error::Limit(format!(
                "inlining grows the kernel past {MAX_INSTRUCTIONS} instructions. A function that uses images, \
                 sub-groups or volatile local memory is copied for each call"
            )));
        }
        Ok(shared)
    }
}
