// Reads any kind of number from `words`, which the including file declares.
// Mirrors `Number` in src/workloads/shader/number.rs.

const uint FLOAT = 0, UNSIGNED = 1, SIGNED = 2, UNORM = 3, SNORM = 4;

uint bytes_of(uint code) {
    return code >> 8;
}

uint class_of(uint code) {
    return code & 0xffu;
}

// The nearest float to a double, without the device feature that doubles need.
float from_double(uint high, uint low) {
    int exponent = int(bitfieldExtract(high, 20, 11)) - 1023;
    float mantissa = uintBitsToFloat(high & 0x80000000u | 0x3f800000u | (high & 0xfffffu) << 3 | low >> 29);
    return exponent < -126 ? 0.0 : ldexp(mantissa, min(exponent, 126));
}

float number_at(uint offset, uint code) {
    uint word = words[offset / 4], kind = class_of(code);
    if (bytes_of(code) == 8) {
        uint high = words[offset / 4 + 1];
        return kind == FLOAT ? from_double(high, word)
            : kind == SIGNED && high == 0xffffffffu ? -1.0 - float(~word)
            : (kind == SIGNED ? float(int(high)) : float(high)) * 4294967296.0 + float(word);
    }
    int first = 8 * int(offset % 4), bits = 8 * int(bytes_of(code));
    uint raw = bitfieldExtract(word, first, bits);
    float with_sign = float(bitfieldExtract(int(word), first, bits));
    switch (kind) {
    case FLOAT: return bits == 16 ? unpackHalf2x16(raw).x : uintBitsToFloat(raw);
    case UNSIGNED: return float(raw);
    case SIGNED: return with_sign;
    case UNORM: return float(raw) / (exp2(bits) - 1.0);
    default: return with_sign / (exp2(bits - 1) - 1.0);
    }
}
