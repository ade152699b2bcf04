#version 450
#extension GL_EXT_control_flow_attributes : require
// One pass of a Stockham FFT. The pass is made of many short transforms, here called strands. A
// group takes several neighbouring strands, so that it reads and writes whole cache lines. Each
// invocation keeps up to 16 points in registers, and trades them through shared memory between
// stages.

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LOG_LENGTH = 1;
layout(constant_id = 2) const uint LOG_HELD = 1;
layout(constant_id = 3) const uint SHARED_POINTS = 1;
#include "rows.glsl"

layout(set = 0, binding = 0) readonly restrict buffer From {
    vec2 from[];
};

layout(set = 0, binding = 1) writeonly restrict buffer To {
    vec2 to[];
};

layout(push_constant) uniform Push {
    uint log_points; // Of the whole transform.
    uint log_done;   // Of the lengths of earlier passes, multiplied.
    uint strands;
};

const uint HELD = 1 << LOG_HELD;
// The invocations that share a strand. The nth holds its points n, n + TEAM, n + 2 TEAM and so on.
const uint TEAM = 1 << (LOG_LENGTH - LOG_HELD);

shared float traded[SHARED_POINTS];
vec2 held[16];

vec2 times(vec2 a, vec2 b) {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// exp(-2 pi i numerator / 2^log_denominator). Vulkan promises only 11 bits of its own sine.
vec2 root(uint numerator, uint log_denominator) {
    uint phase = numerator << (32 - log_denominator);
    uint quarter = (phase + (1 << 29)) >> 30;
    float x = float(int(phase - (quarter << 30))) * (6.283185307179586 / 4294967296.0);
    float x2 = x * x;
    vec2 near = vec2(
        1.0 + x2 * (-1.0 / 2.0 + x2 * (1.0 / 24.0 + x2 * (-1.0 / 720.0 + x2 * (1.0 / 40320.0)))),
        -x * (1.0 + x2 * (-1.0 / 6.0 + x2 * (1.0 / 120.0 + x2 * (-1.0 / 5040.0 + x2 * (1.0 / 362880.0))))));
    near = (quarter & 1) == 0 ? near : vec2(near.y, -near.x);
    return (quarter & 2) == 0 ? near : -near;
}

vec2 turned_by_sixteenths(vec2 point, uint count) {
    const vec2 ROOTS[4] = {{1, 0}, {0.92387953, -0.38268343}, {0.70710678, -0.70710678}, {0.38268343, -0.92387953}};
    point = count < 4 ? point : vec2(point.y, -point.x);
    return count % 4 == 0 ? point : times(point, ROOTS[count % 4]);
}

// Transforms each set of 2^log_radix held points that lie equally far apart. They end up in
// bit-reversed order, which `place` undoes for nothing.
void butterflies(uint log_radix) {
    uint sets = HELD >> log_radix;
    [[unroll]] for (uint level = 0; level < 4; level++) {
        uint gap = HELD >> (level + 1);
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (level < log_radix && i < HELD && (i & gap) == 0) {
                vec2 difference = held[i] - held[i | gap];
                held[i] += held[i | gap];
                held[i | gap] = turned_by_sixteenths(difference, (i & (gap - 1) & ~(sets - 1)) * 8 / gap);
            }
        }
    }
}

// Where in its strand a stage leaves the point in register i.
uint place(uint i, uint member, uint log_before, uint log_radix) {
    uint sets = HELD >> log_radix;
    uint set = member + i % sets * TEAM;
    uint low = set & ((1 << log_before) - 1);
    return ((set - low) << log_radix) + low + (bitfieldReverse(i / sets) >> (32 - log_radix) << log_before);
}

// Spreads both neighbouring strands and neighbouring points over the memory banks.
uint banked(uint strand, uint point) {
    uint index = (strand << LOG_LENGTH) + point;
    return index ^ ((index >> 4 ^ index >> 8) & 15);
}

// A stage after the first. Points go out by the old seat (strand, member) and come in by the new.
void next_stage(uvec2 old_seat, uvec2 seat, uint log_before) {
    // Real and imaginary parts take turns: with half the shared memory, more groups run at once.
    [[unroll]] for (uint part = 0; part < 2; part++) {
        if (part > 0 || log_before > LOG_HELD) {
            barrier();
        }
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (i < HELD) {
                traded[banked(old_seat.x, place(i, old_seat.y, log_before - LOG_HELD, LOG_HELD))] = held[i][part];
            }
        }
        barrier();
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (i < HELD) {
                held[i][part] = traded[banked(seat.x, seat.y + i * TEAM)];
            }
        }
    }
    uint log_radix = min(LOG_LENGTH - log_before, LOG_HELD);
    uint sets = HELD >> log_radix;
    [[unroll]] for (uint set = 0; set < 8; set++) {
        if (set < sets) {
            vec2 unit = root((seat.y + set * TEAM) & ((1 << log_before) - 1), log_before + log_radix);
            vec2 twiddle = unit;
            [[unroll]] for (uint n = 1; n < 16; n++) {
                if (n < (1 << log_radix)) {
                    held[(set + n * sets) % 16] = times(held[(set + n * sets) % 16], twiddle);
                    twiddle = times(twiddle, unit);
                }
            }
        }
    }
    butterflies(log_radix);
}

// Neighbouring invocations take whichever are neighbours in memory: points, or else strands.
uvec2 seat_for(bool points_adjoin) {
    uint thread = gl_LocalInvocationID.x;
    uint own = gl_WorkGroupSize.x / TEAM;
    return points_adjoin ? uvec2(thread / TEAM, thread % TEAM) : uvec2(thread % own, thread / own);
}

void main() {
    uint first_strand = group_index() * (gl_WorkGroupSize.x / TEAM);
    uint log_apart = log_points - LOG_LENGTH;
    uint done_mask = (1 << log_done) - 1;
    uvec2 reading = seat_for(log_apart == 0);
    uvec2 writing = seat_for(log_done == 0);

    uint strand = min(first_strand + reading.x, strands - 1);
    uint start = (strand >> log_apart << log_points) + (strand & ((1 << log_apart) - 1));
    [[unroll]] for (uint i = 0; i < 16; i++) {
        if (i < HELD) {
            held[i] = from[start + ((reading.y + i * TEAM) << log_apart)];
        }
    }
    if (log_done > 0) {
        vec2 twiddle = root((strand & done_mask) * reading.y, log_done + LOG_LENGTH);
        vec2 unit = root((strand & done_mask) * TEAM, log_done + LOG_LENGTH);
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (i < HELD) {
                held[i] = times(held[i], twiddle);
                twiddle = times(twiddle, unit);
            }
        }
    }

    butterflies(LOG_HELD);
    if (LOG_LENGTH > LOG_HELD) {
        next_stage(reading, writing, LOG_HELD);
    }
    if (LOG_LENGTH > 2 * LOG_HELD) {
        next_stage(writing, writing, 2 * LOG_HELD);
    }

    strand = first_strand + writing.x;
    if (strand < strands) {
        uint log_before = (LOG_LENGTH - 1) / LOG_HELD * LOG_HELD;
        start = ((strand & ~done_mask) << LOG_LENGTH) + (strand & done_mask);
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (i < HELD) {
                to[start + (place(i, writing.y, log_before, LOG_LENGTH - log_before) << log_done)] = held[i];
            }
        }
    }
}
