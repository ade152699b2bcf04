//! Times as decimal text. `format!` and `parse` would take most of the time that a capture costs.

/// A time in whole nanoseconds, which is as fine as any clock here.
pub fn nanoseconds(ms: f64) -> i64 {
    (ms * 1e6).round() as i64
}

pub fn push_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends `value` over ten to the power of `PLACES`, without trailing zeros.
pub fn push_fixed<const PLACES: u32>(out: &mut Vec<u8>, value: i64) {
    let (size, one) = (value.unsigned_abs(), 10u64.pow(PLACES));
    if value < 0 {
        out.push(b'-');
    }
    push_integer(out, size / one);
    if size % one > 0 {
        // The leading 1 keeps the zeros after it, and then makes way for the point.
        let point = out.len();
        push_integer(out, one + size % one);
        out[point] = b'.';
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub fn push_ms(out: &mut Vec<u8>, ms: f64) {
    push_fixed::<6>(out, nanoseconds(ms));
}

/// A number of up to 15 or so digits, with no exponent. The result is what `parse` would give,
/// since it is the quotient of two exact values.
#[inline(always)]
pub fn parse_plain(text: &[u8], mark: u8) -> Option<f64> {
    const TENS: [f64; 19] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
        1e17, 1e18,
    ];
    let (sign, mut rest) = match text {
        [digit @ b'0'..=b'9'] => return Some(f64::from(digit - b'0')),
        [b'-', rest @ ..] => (-1.0, rest),
        _ => (1.0, text),
    };
    if rest.len() > TENS.len() || !rest.first()?.is_ascii_digit() {
        return None;
    }
    let mut value = 0;
    let mut take_digits = |rest: &mut &[u8]| {
        while let [digit @ b'0'..=b'9', after @ ..] = *rest {
            (value, *rest) = (value * 10 + u64::from(digit - b'0'), after);
        }
    };
    take_digits(&mut rest);
    rest = rest.strip_prefix(&[mark]).unwrap_or(rest);
    let places = rest.len();
    take_digits(&mut rest);
    (rest.is_empty() && value < 1 << f64::MANTISSA_DIGITS)
        .then(|| sign * (value as i64 as f64 / TENS[places]))
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn a_plain_number_is_what_parse_gives(plain in "-?[0-9]{1,8}(\\.[0-9]{0,7})?", any in "[-0-9.e ]{0,22}") {
            assert_eq!(super::parse_plain(plain.as_bytes(), b'.'), plain.parse().ok());
            let found = super::parse_plain(any.as_bytes(), b'.');
            assert!(found.is_none() || found == any.parse().ok());
        }
    }

    #[test]
    fn times_keep_their_nanoseconds_and_lose_their_zeros() {
        for (ms, text) in [
            (100.0, "100"),
            (0.000_001_4, "0.000001"),
            (-0.05, "-0.05"),
            (-1e-9, "0"),
            (1.999_999_9, "2"),
            (86_400_000.123_456, "86400000.123456"),
        ] {
            let mut out = Vec::new();
            super::push_ms(&mut out, ms);
            assert_eq!(out, text.as_bytes());
        }
    }
}
