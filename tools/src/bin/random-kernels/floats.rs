//! Random kernels with floats, division and math calls, whose results must have the same bits in both tiers.
//!
//! They do what tempts a compiler to fold once it knows the integer arguments: those bound loops, choose between
//! floats, index tables and private arrays, and are converted. No result depends on the sign or payload of a NaN.

use fastrand::Rng;

use crate::program::Program;

pub const ITEMS: usize = 32;
/// Each work-item reads so many floats, and writes as many.
pub const VARIABLES: usize = 4;

const LITERALS: &[&str] =
    &["0.0f", "-0.0f", "1.0f", "-1.0f", "2.0f", "3.0f", "0.1f", "7.3f", "-1.7f", "1e-3f", "1e-40f", "3e37f"];
const UNARY: &[&str] = &[
    "-",
    "fabs",
    "floor",
    "rint",
    "sqrt",
    "rsqrt",
    "exp",
    "exp2",
    "log",
    "log1p",
    "tanh",
    "erf",
    "cbrt",
    "atan",
    "cospi",
    "sin",
    "native_sin",
    "native_cos",
    "native_exp",
    "native_log2",
    "native_sqrt",
    "native_rsqrt",
    "native_recip",
];
/// Those of [`UNARY`] that are tried on doubles.
const FOR_DOUBLES: usize = 9;
const BINARY: &[&str] = &["pow", "hypot", "fdim", "native_divide", "native_powr"];

/// A kernel's inputs.
pub struct Inputs {
    pub floats: Vec<f32>,
    pub integers: [i32; 3],
}

impl Inputs {
    pub fn of(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let mut float = || if rng.u8(..16) == 0 { f32::from_bits(rng.u32(..1 << 24)) } else { 5.0 * rng.f32() - 1.0 };
        let floats = (0..ITEMS * VARIABLES).map(|_| float()).collect();
        Self { floats, integers: [rng.i32(0..6), rng.i32(1..40), rng.i32(..)] }
    }
}

struct Generator {
    rng: Rng,
    seed: u64,
    program: Program,
    /// How many loops are open. Their counters are `i0`, `i1` and so on.
    loops: usize,
    is_double: bool,
}

pub fn generate(seed: u64) -> Program {
    let is_double = seed % 8 == 7;
    let mut generator = Generator { rng: Rng::with_seed(seed), seed, program: Program::default(), loops: 0, is_double };
    generator.kernel();
    generator.program
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, text: impl Into<String>) {
        self.program.lines.push(text.into());
    }

    fn kernel(&mut self) {
        let (seed, table) = (self.seed, [(); 4].map(|()| self.pick(LITERALS)).join(", "));
        let wide = format!(
            "#ifdef cl_khr_fp64\n#define real {}\n#else\n#define real float\n#endif",
            ["float", "double"][usize::from(self.is_double)]
        );
        self.line(wide);
        self.line(format!("constant float table{seed}[] = {{{table}}};"));
        self.line(format!("kernel void k{seed}(global float *memory, int few, int many, int any) {{"));
        self.line(format!("int id = get_global_id(0); global float *mine = memory + id * {VARIABLES};"));
        self.line("real array[4] = {0};");
        for index in 0..VARIABLES {
            let start = if self.rng.bool() { format!("mine[{index}]") } else { self.pick(LITERALS).into() };
            self.line(format!("real v{index} = {start};"));
        }
        (0..self.rng.usize(3..7)).for_each(|_| self.statement(0));
        (0..VARIABLES).for_each(|index| self.line(format!("mine[{index}] = v{index};")));
        self.line("}\n#undef real");
    }

    fn statement(&mut self, depth: u32) {
        let start = self.program.lines.len();
        match self.rng.u8(..10) {
            0 | 1 if depth < 2 => {
                let (i, bound) = (format!("i{}", self.loops), self.pick(&["few", "few", "many", "3", "9", "few + 1"]));
                self.line(format!("for (int {i} = 0; {i} < {bound}; {i}++) {{"));
                self.loops += 1;
                self.block(depth);
                self.loops -= 1;
            }
            2 if depth < 2 => {
                let condition = self.condition();
                self.line(format!("if {condition} {{"));
                self.block(depth);
            }
            kind => {
                let place = match kind {
                    3 => format!("array[{} & 3]", self.integer()),
                    4 => format!("mine[{}]", self.rng.usize(..VARIABLES)),
                    _ => format!("v{}", self.rng.usize(..VARIABLES)),
                };
                let (operator, value) = (self.pick(&["=", "=", "+=", "+=", "*=", "/="]), self.float(2));
                self.line(format!("{place} {operator} {value};"));
            }
        }
        self.program.optional.push(start..self.program.lines.len());
    }

    fn block(&mut self, depth: u32) {
        (0..self.rng.usize(1..3)).for_each(|_| self.statement(depth + 1));
        self.line("}");
    }

    fn integer(&mut self) -> String {
        if self.loops > 0 && self.rng.bool() {
            return format!("i{}", self.rng.usize(..self.loops));
        }
        let of_range = ["(int)get_global_size(0)", "(int)get_num_groups(0)", "(int)get_group_id(0)", "(id / many)"];
        let of_arguments = ["few", "many", "any", "(any % many)", "(id * few)", "(many - few)"];
        self.pick(&[&of_range[..], &of_arguments, &of_arguments].concat()).into()
    }

    fn condition(&mut self) -> String {
        match self.rng.u8(..4) {
            0 => format!("({} < {})", self.float(0), self.float(0)),
            _ => format!("({} {} {})", self.integer(), self.pick(&["<", ">", "!="]), self.rng.u8(..5)),
        }
    }

    fn float(&mut self, depth: u32) -> String {
        let next = depth.saturating_sub(1);
        let text = match self.rng.u8(if depth == 0 { 0..8 } else { 5..22 }) {
            0 => format!("table{1}[{0} & 3]", self.integer(), self.seed),
            1 => format!("array[{} & 3]", self.integer()),
            2 => format!("mine[{}]", self.rng.usize(..VARIABLES)),
            3 | 5 => format!("v{}", self.rng.usize(..VARIABLES)),
            4 => self.pick(LITERALS).into(),
            6 if self.rng.u8(..4) == 0 => format!("as_float(0x3f000000 | {} & 0xffffff)", self.integer()),
            6 | 7 => self.integer(),
            8..=13 => {
                format!("{} {} {}", self.float(next), self.pick(&["+", "-", "*", "*", "/", "/"]), self.float(next))
            }
            14 | 15 => format!("{} ? {} : {}", self.condition(), self.float(next), self.float(next)),
            16 => format!("{}({}, {}, {})", self.pick(&["mad", "fma"]), self.float(next), self.float(0), self.float(0)),
            17 if !self.is_double => format!("{}({}, {})", self.pick(BINARY), self.float(next), self.float(next)),
            18 => format!("{}({}, {} % 7)", self.pick(&["pown", "ldexp"]), self.float(next), self.integer()),
            _ => format!(
                "{}({})",
                self.pick(if self.is_double { &UNARY[..FOR_DOUBLES] } else { UNARY }),
                self.float(next)
            ),
        };
        format!("(real)({text})")
    }
}
