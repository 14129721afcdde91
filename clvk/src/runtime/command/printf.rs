//! Turns the `printf` records of a launch into text. `spirv_lowering::report` describes the records.

use os::c_output::{self, Number};
use spirv_lowering::report::HEADER_BYTES;

/// Past this, a field width or a precision is cut, so that one conversion cannot exhaust the host's memory.
const MAX_FIELD: usize = 1 << 16;

/// Prints the records in `report`, which starts with its header. `data` is the program's data, which the kernel saw
/// at `data_address`.
pub fn print(report: &[u8], data: &[u8], data_address: u64) {
    let text = format(report, &Strings { data, address: data_address });
    if !text.is_empty() {
        c_output::write(&text);
    }
}

struct Strings<'a> {
    data: &'a [u8],
    address: u64,
}

impl Strings<'_> {
    fn at(&self, address: u64) -> Option<&[u8]> {
        let rest = self.data.get(usize::try_from(address.checked_sub(self.address)?).ok()?..)?;
        rest.split(|&byte| byte == 0).next()
    }
}

fn format(report: &[u8], strings: &Strings) -> Vec<u8> {
    let mut text = Vec::new();
    let Some((header, body)) = report.split_at_checked(HEADER_BYTES as usize) else { return text };
    let [_, asked, capacity, _] = bytemuck::pod_read_unaligned::<[u32; 4]>(header);
    if capacity > 0 && asked >= capacity {
        log::warn!("printf: a kernel's output did not fit in its buffer of {capacity} bytes, and some is lost");
    }
    let body = &body[..body.len().min(asked.min(capacity) as usize)];
    let words: Vec<u64> = body.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let mut rest = words.as_slice();
    while let Some(&bytes) = rest.first()
        && let Some(([_, format, arguments @ ..], tail)) = rest.split_at_checked((bytes / 8) as usize)
    {
        format_record(strings.at(*format).unwrap_or_default(), Arguments(arguments), strings, &mut text);
        rest = tail;
    }
    text
}

/// A conversion that is malformed, or has no argument left, is printed as it stands.
fn format_record(mut format: &[u8], mut arguments: Arguments, strings: &Strings, text: &mut Vec<u8>) {
    while let Some((&byte, mut rest)) = format.split_first() {
        if let Some(after) = format.strip_prefix(b"%%") {
            text.push(b'%');
            rest = after;
        } else if byte == b'%'
            && let Some((conversion, after)) = Conversion::parse(rest)
            && let Some(argument) = arguments.next()
        {
            for (index, &bits) in argument.lanes.iter().take(conversion.lanes).enumerate() {
                text.extend((index > 0).then_some(b','));
                conversion.write(bits, &argument, strings, text);
            }
            rest = after;
        } else {
            text.push(byte);
        }
        format = rest;
    }
}

struct Arguments<'a>(&'a [u64]);

struct Argument<'a> {
    lanes: &'a [u64],
    lane_bytes: u8,
}

impl<'a> Iterator for Arguments<'a> {
    type Item = Argument<'a>;

    fn next(&mut self) -> Option<Argument<'a>> {
        let (description, rest) = self.0.split_first()?;
        let [lanes, lane_bytes, ..] = description.to_le_bytes();
        let (lanes, rest) = rest.split_at_checked(lanes.into())?;
        self.0 = rest;
        Some(Argument { lanes, lane_bytes })
    }
}

/// `%[flags][width][.precision][vector][length]letter`.
struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    integer_bytes: Option<u8>,
    letter: u8,
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`, and returns the rest of the format.
    fn parse(mut rest: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let flags = take_while(&mut rest, |byte| b"-+ #0".contains(byte));
        let width = take_number(&mut rest);
        let precision = take_prefix(&mut rest, b".").then(|| take_number(&mut rest));
        let is_vector = take_prefix(&mut rest, b"v");
        let lanes = if is_vector { take_number(&mut rest) } else { 1 };
        let integer_bytes = match take_while(&mut rest, |byte| b"hlztj".contains(byte)) {
            b"" if is_vector => None,
            b"hh" => Some(1),
            b"h" => Some(2),
            b"" | b"hl" => Some(4),
            _ => Some(8),
        };
        let (&letter, rest) = rest.split_first().filter(|(letter, _)| b"diouxXfFeEgGaAcsp".contains(letter))?;
        Some((Self { flags, width, precision, lanes, integer_bytes, letter }, rest))
    }

    fn write(&self, bits: u64, argument: &Argument, strings: &Strings, text: &mut Vec<u8>) {
        let unused_bits = 64 - 8 * u32::from(self.integer_bytes.unwrap_or(8).min(argument.lane_bytes).clamp(1, 8));
        match self.letter {
            b'c' => self.pad(&[bits as u8], text),
            b's' => {
                let string = strings.at(bits).unwrap_or(b"(null)");
                self.pad(&string[..string.len().min(self.precision.unwrap_or(usize::MAX))], text);
            }
            b'p' => self.pad(format!("{bits:#018x}").as_bytes(), text),
            b'd' | b'i' => self.write_number(Number::Integer((bits << unused_bits) as i64 >> unused_bits), text),
            b'o' | b'u' | b'x' | b'X' => {
                self.write_number(Number::Integer((bits << unused_bits >> unused_bits) as i64), text)
            }
            _ => {
                let value = match argument.lane_bytes {
                    2 => half::f16::from_bits(bits as u16).to_f64(),
                    4 => f32::from_bits(bits as u32).into(),
                    _ => f64::from_bits(bits),
                };
                self.write_number(Number::Float(value), text);
            }
        }
    }

    fn pad(&self, field: &[u8], text: &mut Vec<u8>) {
        let padding = vec![b' '; self.width.saturating_sub(field.len())];
        let parts: [&[u8]; 2] = if self.flags.contains(&b'-') { [field, &padding] } else { [&padding, field] };
        text.extend(parts.concat());
    }

    fn write_number(&self, number: Number, text: &mut Vec<u8>) {
        c_output::format(number, self.flags, self.width, self.precision, self.letter, text);
    }
}

fn take_prefix(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| wanted(byte)).count());
    taken
}

fn take_number(rest: &mut &[u8]) -> usize {
    let digits = take_while(rest, u8::is_ascii_digit);
    digits.iter().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADDRESS: u64 = 0x1000;

    fn report(format: &str, arguments: &[(u64, &[u64])]) -> (Vec<u8>, Vec<u8>) {
        let mut record = vec![0, ADDRESS + 5];
        for (lane_bytes, lanes) in arguments {
            record.push(lanes.len() as u64 | lane_bytes << 8);
            record.extend(*lanes);
        }
        let bytes = record.len() as u32 * 8;
        record[0] = bytes.into();
        let report = [bytemuck::cast_slice(&[0, bytes, bytes, 0]), bytemuck::cast_slice::<_, u8>(&record)].concat();
        (report, format!("word\0{format}\0").into_bytes())
    }

    fn formatted(text: &str, arguments: &[(u64, &[u64])]) -> String {
        let (report, data) = report(text, arguments);
        String::from_utf8(format(&report, &Strings { data: &data, address: ADDRESS })).unwrap()
    }

    #[test]
    fn integers_take_their_width_from_the_length() {
        let minus_two: (u64, &[u64]) = (4, &[0xffff_fffe]);
        assert_eq!(formatted("%d %u %hhu %hx %+06.3i", &[minus_two; 5]), "-2 4294967294 254 fffe   -002");
        assert_eq!(formatted("%ld %#lo", &[(8, &[u64::MAX]), (8, &[8])]), "-1 010");
    }

    #[test]
    fn vectors_are_joined_by_commas() {
        assert_eq!(formatted("%3v3hhd|%#v2hx", &[(1, &[1, 255, 3]), (2, &[10, 0xabcd])]), "  1, -1,  3|0xa,0xabcd");
        let floats = [1.5_f32, -0.25].map(|value| u64::from(value.to_bits()));
        assert_eq!(formatted("%.2v2hlf %v2hg", &[(4, &floats), (2, &[0x3c00, 0x7c00])]), "1.50,-0.25 1,inf");
    }

    #[test]
    fn strings_and_characters_are_padded() {
        let word: (u64, &[u64]) = (8, &[ADDRESS]);
        assert_eq!(
            formatted("%6s|%-4.2s|%2c|%s|100%%", &[word, word, (4, &[65]), (8, &[0])]),
            "  word|wo  | A|(null)|100%"
        );
    }

    #[test]
    fn malformed_conversions_are_printed_as_they_stand() {
        assert_eq!(formatted("%n %d %d %", &[(4, &[1])]), "%n 1 %d %");
    }

    #[test]
    fn a_record_that_does_not_fit_is_dropped() {
        let (whole, data) = report("%s %v4hlf", &[(8, &[ADDRESS]), (4, &[0; 4])]);
        for end in 0..whole.len() {
            assert_eq!(format(&whole[..end], &Strings { data: &data, address: ADDRESS }), b"");
        }
    }
}
