//! Splits the text of an `asm` statement into PTX instructions.

use crate::error::{Result, unsupported};

#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'t> {
    /// `$0` for one of the statement's operands, a declared name, or a special register such as `%laneid`.
    Register(&'t str),
    /// An integer, or the bits of a `0f` or `0d` literal.
    Bits(u64),
    Real(f64),
    /// `[register + offset]`.
    Address(&'t str, i64),
    /// `{a, b}`.
    Vector(Vec<Operand<'t>>),
}

#[derive(Debug, PartialEq)]
pub struct Instruction<'t> {
    /// `@p` or `@!p`: the predicate, and the value that it must have.
    pub guard: Option<(&'t str, bool)>,
    /// With its suffixes, as in `mad.lo.cc.u32`.
    pub name: &'t str,
    pub operands: Vec<Operand<'t>>,
}

impl<'t> Instruction<'t> {
    pub fn opcode(&self) -> &'t str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn suffixes(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        self.name.split('.').skip(1)
    }

    pub fn has(&self, suffix: &str) -> bool {
        self.suffixes().any(|own| own == suffix)
    }
}

/// The text with its comments taken out.
pub fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(start) = [text.find("//"), text.find("/*")].into_iter().flatten().min() {
        code += &text[..start];
        code.push(' ');
        let end = if text[start..].starts_with("//") { "\n" } else { "*/" };
        text = text[start + 2..].split_once(end).map_or("", |(_, rest)| rest);
    }
    code + text
}

/// Declarations are dropped, since a register takes the type of what is written to it.
pub fn instructions(code: &str) -> Result<Vec<Instruction<'_>>> {
    let is_filler = |letter: char| letter.is_whitespace() || matches!(letter, '{' | '}');
    let statements = code.split(';').map(|statement| statement.trim_start_matches(is_filler).trim_end());
    statements.filter(|statement| !statement.is_empty() && !statement.starts_with(".reg")).map(instruction).collect()
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) =
        text.split_at(text.find(|letter: char| letter.is_whitespace() || "{[$".contains(letter)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn instruction(text: &str) -> Result<Instruction<'_>> {
    let (guard, text) = match text.strip_prefix('@').and_then(|rest| rest.split_once(char::is_whitespace)) {
        Some((name, rest)) => (Some((name.trim_start_matches('!'), !name.starts_with('!'))), rest.trim_start()),
        None => (None, text),
    };
    let (name, mut rest) = first_word(text);
    let mut operands = Vec::new();
    while !rest.is_empty() {
        let end = if rest.starts_with('{') { rest.find('}').map(|brace| brace + 1) } else { rest.find(',') };
        let (one, after) = rest.split_at(end.unwrap_or(rest.len()));
        match operand(one.trim()) {
            Some(one) => operands.push(one),
            None => return unsupported(super::refusal(text)),
        }
        rest = after.trim_start().strip_prefix(',').unwrap_or(after).trim_start();
    }
    Ok(Instruction { guard, name, operands })
}

fn operand(text: &str) -> Option<Operand<'_>> {
    if let Some(inside) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        return inside.split(',').map(|part| scalar(part.trim())).collect::<Option<_>>().map(Operand::Vector);
    }
    let Some(inside) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return scalar(text) };
    let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
    match (scalar(base.trim())?, scalar(offset.trim())?) {
        (Operand::Register(base), Operand::Bits(offset)) => Some(Operand::Address(base, offset as i64)),
        _ => None,
    }
}

fn scalar(text: &str) -> Option<Operand<'_>> {
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    if !digits.starts_with(|letter: char| letter.is_ascii_digit()) {
        let is_name =
            !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "$%_.".contains(letter));
        return is_name.then_some(Operand::Register(text));
    }
    let digits = digits.trim_end_matches('U');
    let magnitude = match digits.split_at_checked(2).map(|(prefix, rest)| (prefix.to_ascii_lowercase(), rest)) {
        Some((prefix, rest)) if ["0x", "0f", "0d"].contains(&&*prefix) => u64::from_str_radix(rest, 16),
        Some((prefix, rest)) if prefix == "0b" => u64::from_str_radix(rest, 2),
        _ if digits.contains(['.', 'e', 'E']) => return text.parse().ok().map(Operand::Real),
        _ => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    magnitude.ok().map(|magnitude| Operand::Bits(if is_negative { magnitude.wrapping_neg() } else { magnitude }))
}
