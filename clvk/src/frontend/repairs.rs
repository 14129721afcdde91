//! Makes up for what the translator refuses or loses, from LLVM's IR as text. That costs another run of Clang, so it
//! is done only for the few programs that need it.

use spirv::{ExecutionMode, Op};

/// The translator refuses arrays of no elements, which is how LLVM's IR spells `extern T name[]`. One element does as
/// well, unless the array is part of a structure, whose size would change.
pub(super) fn bound_arrays(ir: &str) -> Option<String> {
    const UNBOUNDED: &str = "[0 x ";
    if ir.lines().any(|line| line.contains(" = type ") && line.contains(UNBOUNDED)) {
        return None;
    }
    // Every second part is a quoted string.
    let repair =
        |(index, part): (usize, &str)| if index % 2 == 0 { part.replace(UNBOUNDED, "[1 x ") } else { part.into() };
    Some(ir.split('"').enumerate().map(repair).collect::<Vec<_>>().join("\""))
}

const BOUND_WORD: usize = 3;

/// Where a module first has a `vec_type_hint` of an integer type, whose sign SPIR-V cannot express.
pub(super) fn integer_hint(module: &[u32]) -> Option<usize> {
    const HINT: [u32; 2] = [4 << 16 | Op::ExecutionMode as u32, ExecutionMode::VecTypeHint as u32];
    const INTEGER_TYPES: u32 = 4;
    module.windows(4).position(|words| [words[0], words[2]] == HINT && words[3] & 0xffff < INTEGER_TYPES)
}

/// Adds the string `kernel_vec_type_hint.NAME.unsigned` for each kernel whose hint is so, in the way that the
/// translator keeps the types of arguments. `at` is the place of an execution mode, and strings follow those.
pub(super) fn mark_unsigned_hints(module: &mut Vec<u32>, mut at: usize, ir: &str) {
    while let Some(first) = module.get(at).filter(|&first| first & 0xffff == Op::ExecutionMode as u32) {
        at += (*first as usize >> 16).max(1);
    }
    let is_unsigned = |line: &&str| line.starts_with('!') && line.contains(" i") && line.ends_with(", i32 0}");
    let unsigned: std::collections::HashSet<_> =
        ir.lines().filter(is_unsigned).filter_map(|line| line.split(' ').next()).collect();
    let kernel_name = |definition: &str| {
        let node = definition.split_once(" !vec_type_hint ")?.1.split(' ').next()?;
        let name = definition.split_once('@')?.1.split_once('(')?.0;
        unsigned.contains(node).then(|| name.to_owned())
    };
    let mut strings = Vec::new();
    for name in ir.lines().filter(|line| line.starts_with("define ")).filter_map(kernel_name) {
        let text = format!("kernel_vec_type_hint.{name}.unsigned\0\0\0\0");
        let words = text.as_bytes().as_chunks().0;
        strings.extend([(words.len() as u32 + 2) << 16 | Op::String as u32, module[BOUND_WORD]]);
        strings.extend(words.iter().copied().map(u32::from_le_bytes));
        module[BOUND_WORD] += 1;
    }
    let at = at.min(module.len());
    module.splice(at..at, strings);
}
