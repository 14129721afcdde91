//! Gets the declarations of builtins out of Clang's own table, which knows the language's version and the device's
//! features. Not every packaging of Clang has a header that lists them.
//!
//! Clang is given a call of each name that fits no overload, and dumps the syntax tree. The failed call is still in the
//! tree, with every candidate:
//!
//! ```text
//! "kind": "FunctionDecl",
//! "name": "frexp",
//! "type": {
//!   "qualType": "float (float, __global int *)"
//! ```

pub(super) const CLANG_FLAGS: &[&str] =
    &["-ast-dump=json", "-ast-dump-filter", QUERY, "-fno-spell-checking", "-ferror-limit", "0"];

const QUERY: &str = "__clvk_query";

/// How Clang prints a type, and how OpenCL C writes it.
const SPELLINGS: [(&str, &str); 6] = [
    ("unsigned char", "uchar"),
    ("unsigned short", "ushort"),
    ("unsigned int", "uint"),
    ("unsigned long", "ulong"),
    ("__size_t", "size_t"),
    ("__ptrdiff_t", "ptrdiff_t"),
];
const LANES: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];
const VECTOR_ATTRIBUTE: &str = "__attribute__((ext_vector_type(";

/// The source to dump. A name need not be a builtin's.
pub(super) fn query<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("void {QUERY}_{name}(void) {{ {name}(0, 0, 0, 0, 0, 0, 0, 0, 0); }}\n")).collect()
}

/// A declaration for each builtin in the dump.
pub(super) fn declarations(dump: &str) -> Vec<String> {
    let lines: Vec<&str> = dump.lines().map(str::trim).collect();
    let candidate = |lines: &[&str]| {
        (field(lines[0], "kind")? == "FunctionDecl").then_some(())?;
        declaration(field(lines[1], "name")?, field(lines[3], "qualType")?)
    };
    lines.windows(4).filter_map(candidate).collect()
}

fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.strip_prefix('"')?.strip_prefix(key)?.strip_prefix("\": \"")?.split('"').next()
}

/// `None` for functions that are not overloaded, such as `printf` and `to_global`.
fn declaration(name: &str, function_type: &str) -> Option<String> {
    if function_type.contains("...") || function_type.ends_with("noexcept") {
        return None;
    }
    let text =
        SPELLINGS.iter().fold(function_type.to_owned(), |text, (printed, written)| text.replace(printed, written));
    // The attribute of a vector result comes after the parameters.
    let (result, rest) = text.split_once(" (")?;
    let (parameters, attribute) = match rest.rsplit_once(&format!(") {VECTOR_ATTRIBUTE}")) {
        Some((parameters, lanes)) if !lanes.ends_with("))))") => (parameters, format!(" {VECTOR_ATTRIBUTE}{lanes}")),
        _ => (rest.strip_suffix(')')?, String::new()),
    };
    let parameters = parameters.split(", ").map(type_name).collect::<Option<Vec<_>>>()?.join(", ");
    Some(format!("{} __attribute__((overloadable)) {name}({parameters});", type_name(&format!("{result}{attribute}"))?))
}

/// Turns `int __global * __attribute__((ext_vector_type(2)))` into `int2 __global *`, and `_Atomic(int)` into
/// `atomic_int`.
fn type_name(printed: &str) -> Option<String> {
    let Some((ty, lanes)) = printed.split_once(VECTOR_ATTRIBUTE) else {
        return Some(printed.replace("_Atomic(", "atomic_").replace(')', ""));
    };
    let lanes = lanes.strip_suffix(")))")?;
    let words = ty.split_whitespace().map(|word| [word, if LANES.contains(&word) { lanes } else { "" }].concat());
    Some(words.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_types_become_opencl_c() {
        let cases = [
            ("unsigned int (void)", "uint f(void);"),
            ("int (float V4)", "int f(float4);"),
            (
                "unsigned char (__size_t, const unsigned char __global * V4) V4",
                "uchar4 f(size_t, const uchar4 __global *);",
            ),
            ("float (float V4) V4", "float4 f(float4);"),
            ("int (volatile __local _Atomic(unsigned int) *)", "int f(volatile __local atomic_uint *);"),
        ];
        for (printed, written) in cases {
            let declared = declaration("f", &printed.replace("V4", "__attribute__((ext_vector_type(4)))")).unwrap();
            assert_eq!(declared.replace("__attribute__((overloadable)) ", ""), written);
        }
        assert_eq!(declaration("to_global", "void *(void *)"), None);
    }
}
