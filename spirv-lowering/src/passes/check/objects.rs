//! The bounds of the objects that a kernel reaches. A variable's are constants, and a buffer's are in its entry.

use std::mem::offset_of;

use super::buffer::{self, WORD, all};
use super::places::{Origin, Place, Places};
use super::shadow::Shadow;
use crate::ArgFacts;
use crate::checks::{Entry, FIRST_OBJECT, Header, NO_OBJECT, Subject, UNCHECKED};
use crate::context::Launch;
use crate::ir::*;

/// An access's place, and the fields of its object's [`Entry`].
#[derive(Clone, Copy)]
pub struct Bounds {
    pub entry: Value,
    /// From the object's start.
    pub offset: Value,
    /// The two terms of that: the offset of the kernel's own pointer, and how far the kernel has moved from there.
    pub terms: [Value; 2],
    pub size: Value,
    pub is_writable: Value,
    pub is_local: Value,
    pub bitmap: Value,
    pub cells: Value,
}

impl Bounds {
    /// With the offset of the kernel's own pointer.
    fn load(b: &mut Builder, entry: Value) -> Self {
        let word = first_word(b, entry);
        let [offset, size] =
            [offset_of!(Entry, bias), offset_of!(Entry, size)].map(|byte| buffer::field(b, word, byte, Ty::I64));
        let [bitmap, cells] =
            [offset_of!(Entry, bitmap), offset_of!(Entry, cells)].map(|byte| buffer::field(b, word, byte, Ty::I32));
        let [is_writable, is_local] = [offset_of!(Entry, is_writable), offset_of!(Entry, is_local)].map(|byte| {
            let flag = buffer::field(b, word, byte, Ty::I32);
            b.compare_imm(IntCompare::Ne, flag, 0)
        });
        Bounds { entry, offset, terms: [offset; 2], size, is_writable, is_local, bitmap, cells }
    }

    fn of(b: &mut Builder, entry: u32, subject: &Subject) -> Self {
        let (entry, none) = (b.word(entry), b.word(0));
        let (size, is_writable, cells) = match *subject {
            Subject::BufferArg(_) => return Bounds { is_local: b.bool(false), ..Bounds::load(b, entry) },
            Subject::LocalArg { size, cells, .. } | Subject::Local { size, cells, .. } => (size, true, Some(cells)),
            Subject::Private { size } => (size, true, None),
            Subject::Data { size, is_constant, .. } => (size, !is_constant, None),
        };
        let [offset, size] = [0, size].map(|bytes| b.int(Ty::I64, bytes));
        let (is_writable, is_local, cells) = (b.bool(is_writable), b.bool(cells.is_some()), b.word(cells.unwrap_or(0)));
        Bounds { entry, offset, terms: [offset; 2], size, is_writable, is_local, bitmap: none, cells }
    }

    /// Whether an access of so many bytes is right.
    pub fn admit(&self, b: &mut Builder, bytes: u64, align: u64, writes: bool) -> Value {
        // Most often only the last comparison differs from one access to the next.
        let is_step_aligned = b.values[self.terms[1]].known.align() >= align;
        let low_word = b.zext(if is_step_aligned { self.terms[0] } else { self.offset }, Ty::I32);
        let (excess, tail) = (b.binary_imm(IntOp::And, low_word, align - 1), b.int(Ty::I64, bytes - 1));
        let conditions = [
            b.compare(IntCompare::ULt, tail, self.size),
            if writes { self.is_writable } else { b.bool(true) },
            b.compare_imm(IntCompare::Eq, excess, 0),
        ];
        let (is_possible, end) = (all(b, &conditions), b.binary(IntOp::Sub, self.size, tail));
        let is_inside = b.compare(IntCompare::ULt, self.offset, end);
        b.binary(IntOp::And, is_possible, is_inside)
    }
}

fn first_word(b: &mut Builder, entry: Value) -> Value {
    let words = b.binary_imm(IntOp::Mul, entry, (size_of::<Entry>() / WORD) as u64);
    b.binary_imm(IntOp::Add, words, (size_of::<Header>() / WORD) as u64)
}

/// The size of an object in local memory.
pub fn local_size(object: Object, launch: &Launch) -> Option<u64> {
    match object {
        Object::Local(variable) => Some(launch.variables[variable].layout.size),
        Object::LocalArg(arg) => match launch.variant.args[arg as usize] {
            ArgFacts::Local { bytes } => Some(bytes.into()),
            _ => Some(0),
        },
        _ => None,
    }
}

pub struct Objects {
    pub subjects: Vec<Subject>,
    /// For each of those, as they are at its own pointer.
    bounds: Vec<Bounds>,
    /// The index and the address of each that is in local memory.
    locals: Vec<(usize, Value)>,
    pub looks_up: bool,
}

impl Objects {
    /// Call this where the kernel starts.
    pub fn new(b: &mut Builder, places: &Places, shadow: &Shadow, launch: &Launch) -> Self {
        let name = |variable: Variable| launch.debug_info.variables.get(&variable).cloned().unwrap_or_default();
        let describe = |&(object, _): &(Object, Value)| {
            let (size, cells) = (local_size(object, launch).unwrap_or(0), shadow.cells_of(object));
            match object {
                Object::BufferArg(arg) => Subject::BufferArg(arg),
                Object::LocalArg(arg) => Subject::LocalArg { arg, size, cells },
                Object::Local(variable) => Subject::Local { name: name(variable), size, cells },
                Object::Slot(slot) => Subject::Private { size: b.slots[slot].size },
                Object::Data(variable) => {
                    let VariableData { layout, is_constant, .. } = launch.variables[variable];
                    Subject::Data { name: name(variable), size: layout.size, is_constant }
                }
                // The compiler's own code stays within these.
                Object::Arrivals | Object::Exchange | Object::ValueArg(_) | Object::Report | Object::Checks => {
                    Subject::Private { size: u64::MAX }
                }
            }
        };
        let subjects: Vec<Subject> = places.objects.iter().map(describe).collect();
        let bounds =
            subjects.iter().zip(FIRST_OBJECT..).map(|(subject, entry)| Bounds::of(b, entry, subject)).collect();
        let locals = places.objects.iter().enumerate().filter(|(_, (object, _))| object.space() == Space::Local);
        let locals = locals.map(|(index, &(_, address))| (index, address)).collect();
        Objects { subjects, bounds, locals, looks_up: false }
    }

    pub fn bounds(&mut self, b: &mut Builder, place: Place, address: Value, space: Space) -> Bounds {
        let (bounds, offset) = match place.origin {
            Origin::One(index) => (self.bounds[index], place.offset),
            Origin::Several => (Bounds::load(b, place.entry), place.offset),
            Origin::Unknown | Origin::Unreached => {
                let (entry, offset) = self.find(b, place, address, space);
                (Bounds::load(b, entry), offset)
            }
        };
        Bounds { offset: b.binary(IntOp::Add, bounds.offset, offset), terms: [bounds.offset, offset], ..bounds }
    }

    /// The entry and the offset of a pointer that may have come from memory. Such a one is right in any object.
    fn find(&mut self, b: &mut Builder, place: Place, address: Value, space: Space) -> (Value, Value) {
        let is_lost = b.compare_imm(IntCompare::Eq, place.entry, NO_OBJECT.into());
        let (mut entry, mut offset) = (b.word(NO_OBJECT), address);
        if matches!(space, Space::Global | Space::Generic) {
            self.looks_up = true;
            entry = b.choose(is_lost, Ty::I32, |b, is_lost| if is_lost { search(b, address) } else { entry });
        }
        if matches!(space, Space::Private | Space::Generic) {
            let (is_private, unchecked) = (b.points_into(address, Space::Private), b.word(UNCHECKED));
            entry = b.select(is_private, unchecked, entry);
        }
        for &(index, start) in self.locals.iter().filter(|_| matches!(space, Space::Local | Space::Generic)) {
            let distance = b.binary(IntOp::Sub, address, start);
            let is_inside = b.compare(IntCompare::ULt, distance, self.bounds[index].size);
            (entry, offset) =
                (b.select(is_inside, self.bounds[index].entry, entry), b.select(is_inside, distance, offset));
        }
        (b.select(is_lost, entry, place.entry), b.select(is_lost, offset, place.offset))
    }
}

/// The last listed entry that starts at or before `address`, by a binary search.
fn search(b: &mut Builder, address: Value) -> Value {
    let [first, count] = [offset_of!(Header, first_listed), offset_of!(Header, listed)]
        .map(|byte| buffer::header_field(b, byte, Ty::I32));
    let (header, step, after, none) = (b.new_block(), b.new_block(), b.new_block(), b.word(NO_OBJECT));
    let end = b.binary(IntOp::Add, first, count);
    b.jump(header, &[first, end]);

    b.block = header;
    let [low, high] = [(); 2].map(|()| b.func.add_param(header, Ty::I32));
    let is_open = b.compare(IntCompare::ULt, low, high);
    b.branch(is_open, step, after);

    b.block = step;
    let sum = b.binary(IntOp::Add, low, high);
    let middle = b.binary_imm(IntOp::LShr, sum, 1);
    let (word, zero) = (first_word(b, middle), b.int(Ty::I64, 0));
    let bias = buffer::field(b, word, offset_of!(Entry, bias), Ty::I64);
    let start = b.binary(IntOp::Sub, zero, bias);
    let (is_before, next) = (b.compare(IntCompare::ULe, start, address), b.binary_imm(IntOp::Add, middle, 1));
    let narrowed = [b.select(is_before, next, low), b.select(is_before, high, middle)];
    b.jump(header, &narrowed);

    b.block = after;
    let (has_one, last) = (b.compare(IntCompare::Ne, low, first), b.binary_imm(IntOp::Sub, low, 1));
    b.select(has_one, last, none)
}
