//! Writes the record of a fault. Each kind of fault has one for each mark, so no number of them can fill the buffer.

use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::buffer::{self, WORD};
use crate::checks::{Fault, Header, Record, Trap};
use crate::context::{DebugInfo, Launch};
use crate::ir::*;

pub struct Traps<'a> {
    pub list: Vec<Trap>,
    /// The [`Op::At`] of the instruction that is being checked.
    pub mark: Option<Value>,
    numbers: FxHashMap<(Option<Value>, Fault), usize>,
    debug_info: &'a DebugInfo,
    first_word: Value,
}

impl<'a> Traps<'a> {
    /// Call this where the kernel starts.
    pub fn new(b: &mut Builder, launch: &Launch<'a>) -> Self {
        let first_word = buffer::header_field(b, offset_of!(Header, records), Ty::I32);
        Traps { list: Vec::new(), mark: None, numbers: FxHashMap::default(), debug_info: launch.debug_info, first_word }
    }

    fn number(&mut self, func: &Function, fault: Fault) -> usize {
        *self.numbers.entry((self.mark, fault)).or_insert_with(|| {
            // In a shared body, the caller's mark is a saved value, and so the chain ends there.
            let marks = std::iter::successors(self.mark, |&mark| func.args(mark).first().copied());
            let lines = marks.map_while(|mark| if let Op::At(line) = func.op(mark) { Some(line) } else { None });
            let stack = lines.filter_map(|line| self.debug_info.lines.get(line as usize)?.clone()).collect();
            self.list.push(Trap { fault, stack });
            self.list.len() - 1
        })
    }

    /// The first word of the record for this fault at the current mark. It is never 0.
    pub fn record(&mut self, b: &mut Builder, fault: Fault) -> Value {
        let words = self.number(b, fault) * size_of::<Record>() / WORD;
        b.binary_imm(IntOp::Add, self.first_word, words as u64)
    }

    /// Counts a fault. `details` are the entry and the offset for its record.
    pub fn spring(&mut self, b: &mut Builder, fault: Fault, details: Option<(Value, Value)>) {
        let record = self.record(b, fault);
        Self::count(b, record, details);
    }

    pub fn count(b: &mut Builder, record: Value, details: Option<(Value, Value)>) {
        let one = b.word(1);
        let before = buffer::atomic(b, Atomic::Add, record, Some(one));
        let is_first = b.compare_imm(IntCompare::Eq, before, 0);
        b.when(is_first, |b| {
            if let Some((entry, offset)) = details {
                buffer::store_field(b, record, offset_of!(Record, entry), entry);
                buffer::store_field(b, record, offset_of!(Record, offset), offset);
            }
            for axis in 0..3 {
                let id = b.input(Input::Query(Query::GlobalId, axis), Ty::I32);
                buffer::store_field(b, record, offset_of!(Record, global_id) + WORD * usize::from(axis), id);
            }
        });
    }
}
