//! Writes times as whole nanoseconds with a decimal point, which is exact and faster than `format!`.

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
        // Adding `one` keeps the fraction's leading zeros. The point then replaces its digit 1.
        let point = out.len();
        push_integer(out, one + size % one);
        out[point] = b'.';
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub fn push_ms(out: &mut Vec<u8>, ms: f64) {
    push_fixed::<6>(out, nanoseconds(ms));
}

#[cfg(test)]
mod tests {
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
