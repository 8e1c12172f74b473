//! C's `printf` formatting, for arguments as the device libraries send them.

/// The largest width or precision that is honoured.
const MAX_WIDTH: usize = 0xfff0;

/// A call's format and arguments: strings padded to 8 bytes, and 8 bytes for every other value.
struct Values<'a>(&'a [u8]);

impl<'a> Values<'a> {
    fn number(&mut self) -> Option<u64> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*bytes))
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        let text = &self.0[..length];
        self.0 = self
            .0
            .get((length + 1).next_multiple_of(8)..)
            .unwrap_or_default();
        Some(text)
    }
}

/// A conversion specification, without its final letter.
#[derive(Default)]
struct Spec<'a> {
    flags: &'a [u8],
    left: bool,
    width: usize,
    precision: Option<usize>,
    /// The size of an integer argument.
    bits: u32,
}

/// The text of one call. Like AMD's runtime, it stops at a conversion that it cannot make.
pub(super) fn format(call: &[u8]) -> Vec<u8> {
    let mut values = Values(call);
    let mut rest = values.string().unwrap_or_default();
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut rest, |byte| byte != b'%'));
        let Some(converted) = rest
            .split_off_first()
            .and_then(|_| convert(&mut rest, &mut values))
        else {
            return text;
        };
        text.extend(converted);
    }
}

fn take_while<'a>(text: &mut &'a [u8], test: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| test(byte)).count());
    *text = rest;
    taken
}

/// A width or a precision: digits, or `*` for an argument.
fn count(format: &mut &[u8], values: &mut Values<'_>) -> Option<i64> {
    let limit = MAX_WIDTH as i64;
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return Some(i64::from(values.number()? as i32).clamp(-limit, limit));
    }
    let digits = take_while(format, |byte| byte.is_ascii_digit());
    Some(digits.iter().fold(0, |value, digit| {
        (value * 10 + i64::from(digit - b'0')).min(limit)
    }))
}

fn convert(format: &mut &[u8], values: &mut Values<'_>) -> Option<Vec<u8>> {
    let flags = take_while(format, |byte| b"-+ #0".contains(&byte));
    let width = count(format, values)?;
    let precision = match take_while(format, |byte| byte == b'.') {
        [] => None,
        _ => usize::try_from(count(format, values)?).ok(),
    };
    let bits = match take_while(format, |byte| b"hljztL".contains(&byte)) {
        [] => 32,
        b"hh" => 8,
        b"h" => 16,
        _ => 64,
    };
    let spec = Spec {
        flags,
        left: width < 0 || flags.contains(&b'-'),
        width: width.unsigned_abs() as usize,
        precision,
        bits,
    };
    Some(match *format.split_off_first()? {
        b'%' => vec![b'%'],
        b'c' => spec.pad("", &[values.number()? as u8], false),
        b's' => {
            let text = values.string()?;
            spec.pad(
                "",
                &text[..precision.unwrap_or(text.len()).min(text.len())],
                false,
            )
        }
        b'p' => match values.number()? {
            0 => spec.pad("", b"(nil)", false),
            address => spec.pad("0x", format!("{address:x}").as_bytes(), true),
        },
        letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X') => {
            spec.integer(letter, values.number()?)
        }
        letter if b"fFeEgGaA".contains(&letter) => {
            let mut text = spec.real(
                letter.to_ascii_lowercase(),
                f64::from_bits(values.number()?),
            );
            if letter.is_ascii_uppercase() {
                text.make_ascii_uppercase();
            }
            text
        }
        _ => return None,
    })
}

impl Spec<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], zeros_allowed: bool) -> Vec<u8> {
        let padding = |byte| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        if self.left {
            [prefix.as_bytes(), body, &padding(b' ')].concat()
        } else if zeros_allowed && self.has(b'0') {
            [prefix.as_bytes(), &padding(b'0'), body].concat()
        } else {
            [&padding(b' '), prefix.as_bytes(), body].concat()
        }
    }

    fn integer(&self, letter: u8, value: u64) -> Vec<u8> {
        let unused = 64 - self.bits;
        let (signed, unsigned) = (
            (value << unused) as i64 >> unused,
            value << unused >> unused,
        );
        let marked = self.has(b'#') && unsigned != 0;
        let (prefix, digits) = match letter {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", if marked { "0" } else { "" })),
            b'x' => (if marked { "0x" } else { "" }, format!("{unsigned:x}")),
            b'X' => (if marked { "0X" } else { "" }, format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let digits = match self.precision {
            Some(0) if unsigned == 0 && !(letter == b'o' && self.has(b'#')) => String::new(),
            precision => format!("{digits:0>0$}", precision.unwrap_or(0)),
        };
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn real(&self, letter: u8, value: f64) -> Vec<u8> {
        let (sign, value) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match letter {
            b'f' => (format!("{value:.precision$}"), None),
            b'e' => scientific(value, precision),
            b'a' => hexadecimal(value, self.precision),
            _ => general(value, precision.max(1)),
        };
        let trims = letter == b'g' && !self.has(b'#') || letter == b'a' && self.precision.is_none();
        if trims && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        let (prefix, suffix) = match exponent {
            Some(exponent) if letter == b'a' => ("0x", format!("p{exponent:+}")),
            Some(exponent) => ("", format!("e{exponent:+03}")),
            None => ("", String::new()),
        };
        self.pad(
            &format!("{sign}{prefix}"),
            (digits + &suffix).as_bytes(),
            true,
        )
    }
}

fn scientific(value: f64, precision: usize) -> (String, Option<i64>) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().ok())
}

fn general(value: f64, significant: usize) -> (String, Option<i64>) {
    match scientific(value, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i64).contains(&exponent) => (
            format!("{value:.*}", (significant as i64 - 1 - exponent) as usize),
            None,
        ),
        scientific => scientific,
    }
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, Option<i64>) {
    const DIGITS: usize = 13;
    let field = (value.to_bits() >> 52) as i64;
    let significand = value.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52;
    let precision = precision.unwrap_or(DIGITS);
    let kept = precision.min(DIGITS);
    let rounded =
        (significand as f64 / (1u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1) + &"0".repeat(precision - kept);
    if precision > 0 {
        digits.insert(1, '.');
    }
    (
        digits,
        Some(if value == 0.0 { 0 } else { field.max(1) - 1023 }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(text: &str, values: &[u64]) -> String {
        let mut message = text.as_bytes().to_vec();
        message.resize((text.len() + 1).next_multiple_of(8), 0);
        message.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        String::from_utf8(format(&message)).unwrap()
    }

    // The expected text is glibc's.
    #[test]
    fn integers_and_strings() {
        let minus_five = -5i64 as u64;
        assert_eq!(
            call("%d|%u|%hhu|%lx|100%%", &[minus_five; 4]),
            "-5|4294967291|251|fffffffffffffffb|100%"
        );
        assert_eq!(
            call(
                "%05d|%-5d|%+.3d|% d|%#o|%#X",
                &[minus_five, 5, 5, 5, 8, 255]
            ),
            "-0005|5    |+005| 5|010|0XFF"
        );
        assert_eq!(
            call("[%*d][%.0d][%c][%p][%p]", &[minus_five, 1, 0, 65, 16, 0]),
            "[1    ][][A][0x10][(nil)]"
        );
        let word = u64::from_le_bytes(*b"hello\0\0\0");
        assert_eq!(
            call("[%7s][%.2s][%d]", &[word, word, 3]),
            "[  hello][he][3]"
        );
    }

    #[test]
    fn floats() {
        let real = |text, value: f64| call(text, &[value.to_bits(); 4]);
        assert_eq!(
            real("%f|%e|%g|%a", 1234.5),
            "1234.500000|1.234500e+03|1234.5|0x1.34ap+10"
        );
        assert_eq!(
            real("%.0f|%#.0f|%08.2f|%.0a", -2.5),
            "-2|-2.|-0002.50|-0x1p+1"
        );
        assert_eq!(
            real("%g|%G|%#g|%.1g", 0.000_012_5),
            "1.25e-05|1.25E-05|1.25000e-05|1e-05"
        );
        assert_eq!(real("%g|%a|%e", 0.0), "0|0x0p+0|0.000000e+00");
        assert_eq!(real("%g", 999_999.5), "1e+06");
        assert_eq!(real("%05f|%+F", f64::INFINITY), "  inf|+INF");
    }

    #[test]
    fn stops_at_what_it_cannot_convert() {
        assert_eq!(call("a %d b %d c", &[1]), "a 1 b ");
        assert_eq!(call("a %", &[]), "a ");
        assert_eq!(
            call("%99999999999999999999.99999999999g", &[1]).len(),
            MAX_WIDTH
        );
    }
}
