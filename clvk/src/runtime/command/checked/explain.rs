//! Turns a record of the check buffer into a finding.

use spirv_lowering::checks::{FIRST_OBJECT, Fault, Record, SourceLine, Subject, Trap};

use super::scene::{Region, Scene};
use super::table::Table;
use crate::check::{Finding, Frame, Kind};
use crate::frontend::SOURCE_NAME;

/// An address within this distance of 0 has been made from a null pointer.
const NULL_REACH: u64 = 1 << 28;
/// The most characters of a line that are shown.
const MAX_TEXT: usize = 200;

/// The object of a record, in the user's terms.
struct Culprit {
    name: String,
    /// `None` where the pointer leads to no object. The record's offset is then its address.
    size: Option<u64>,
    is_released: bool,
}

impl Culprit {
    fn of(scene: &Scene, table: &Table, entry: u32) -> Self {
        let of_region = |name: String, region: Option<&Region>| Culprit {
            name,
            size: region.map(|region| region.size),
            is_released: region.is_some_and(|region| region.is_released),
        };
        let Some(index) = entry.checked_sub(FIRST_OBJECT).map(|index| index as usize) else {
            return of_region("a pointer".into(), None);
        };
        let (name, size) = match table.plan.objects.get(index) {
            Some(&Subject::BufferArg(arg)) => {
                let argument = &scene.arguments[arg as usize];
                return of_region(argument.name.clone(), argument.region.as_ref());
            }
            Some(&Subject::LocalArg { arg, size, .. }) => (scene.arguments[arg as usize].name.as_str(), size),
            // Clang puts a function's name before those of its variables.
            Some(Subject::Local { name, size, .. } | Subject::Data { name, size, .. }) if !name.is_empty() => {
                (name.split('.').nth(1).unwrap_or(name), *size)
            }
            Some(&(Subject::Local { size, .. } | Subject::Data { size, .. })) => ("a variable", size),
            Some(&Subject::Private { size }) => ("a private variable", size),
            None => {
                let region = scene.listed.get(index - table.plan.objects.len());
                let is_own = |other: &Region| region.is_some_and(|region| region.address == other.address);
                let argument = scene.arguments.iter().find(|argument| argument.region.as_ref().is_some_and(is_own));
                return of_region(argument.map_or("an allocation".into(), |argument| argument.name.clone()), region);
            }
        };
        Culprit { name: name.into(), size: Some(size), is_released: false }
    }

    /// A name goes in quotes, and a description does not.
    fn quoted(&self) -> String {
        if self.name.contains(' ') { self.name.clone() } else { format!("`{}`", self.name) }
    }
}

fn verb(writes: bool) -> &'static str {
    if writes { "write" } else { "read" }
}

fn bad_access(culprit: &Culprit, offset: u64, bytes: u32, align: u32, writes: bool) -> (Kind, String) {
    let (access, name) = (format!("{} of {bytes} bytes", verb(writes)), culprit.quoted());
    let Some(size) = culprit.size else {
        return match offset.wrapping_add(NULL_REACH) < 2 * NULL_REACH {
            true => (Kind::NullPointer, format!("{access} through {name}, which is null")),
            false => (Kind::OutOfBounds, format!("{access} through {name} at {offset:#x}, which is in no object")),
        };
    };
    let place = format!("{access} at byte {} of {name}", offset as i64);
    if culprit.is_released {
        (Kind::UseAfterRelease, format!("{place}, which has been freed"))
    } else if offset >= size || size - offset < bytes.into() {
        (Kind::OutOfBounds, format!("out-of-bounds {place}, which has {size}"))
    } else if !offset.is_multiple_of(align.into()) {
        (Kind::Misaligned, format!("misaligned {place}: its type needs a multiple of {align}"))
    } else {
        (Kind::ReadOnly, format!("{place}, which is read-only"))
    }
}

/// `items` is the size of the work-group.
pub fn finding(scene: &Scene, table: &Table, (trap, record): (&Trap, &Record), kernel: &str, items: u32) -> Finding {
    let (culprit, offset) = (Culprit::of(scene, table, record.entry), record.offset);
    let place = format!("byte {offset} of {}", culprit.quoted());
    let (kind, message) = match trap.fault {
        Fault::Access { bytes, align, writes } => bad_access(&culprit, offset, bytes, align, writes),
        Fault::Unwritten => (Kind::Unwritten, format!("read at {place}, which nothing has written")),
        Fault::Race { writes, other_writes } => {
            let (own, other) = (verb(writes), verb(other_writes));
            (Kind::Race, format!("data race: nothing orders this {own} at {place} with another work-item's {other}"))
        }
        Fault::DivergentBarrier => {
            (Kind::DivergentBarrier, format!("a barrier that only {offset} of a group's {items} work-items reach"))
        }
        Fault::DivisionByZero => (Kind::DivisionByZero, "integer division by zero".into()),
        Fault::OutsideImage => (Kind::OutOfBounds, "out-of-bounds coordinates of an image".into()),
        Fault::OutsideMember => (Kind::OutOfBounds, "out-of-bounds index into an array inside a struct".into()),
    };
    let has_object = matches!(trap.fault, Fault::Access { .. } | Fault::Unwritten | Fault::Race { .. });
    let mut stack: Vec<_> = trap.stack.iter().filter(|place| place.line > 0).map(|place| frame(scene, place)).collect();
    // Clang 21 and later have a kernel call its own body, which is no call in the source.
    stack.dedup_by(|caller, callee| caller.function == kernel && callee.function == kernel);
    Finding {
        kind,
        message,
        kernel: Some(kernel.into()),
        work_item: Some(record.global_id),
        offset: culprit.size.filter(|_| has_object).map(|_| offset as i64),
        size: culprit.size.filter(|_| has_object),
        object: has_object.then_some(culprit.name),
        stack,
    }
}

fn frame(scene: &Scene, place: &SourceLine) -> Frame {
    let SourceLine { function, file, line, column } = place.clone();
    // A `#line` directive can name anything, such as a pipe.
    let on_disk =
        (file != SOURCE_NAME && std::path::Path::new(&file).is_file()).then(|| std::fs::read(&file).ok()).flatten();
    let whole = if file == SOURCE_NAME { scene.source() } else { on_disk.as_deref() };
    let text = whole.and_then(|whole| whole.split(|&byte| byte == b'\n').nth(line as usize - 1));
    let text = text.map(|text| {
        String::from_utf8_lossy(text).trim_start_matches('\u{feff}').trim().chars().take(MAX_TEXT).collect()
    });
    // Clang 21 and later put a kernel's body in a function of this name.
    Frame { function: function.trim_start_matches("__clang_ocl_kern_imp_").into(), file, line, column, text }
}
