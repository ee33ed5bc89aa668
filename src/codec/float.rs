//! IBM's hexadecimal floating point: a sign, a power of 16 biased by 64, and a fraction.

const BIAS: i32 = 64;

/// Exact for four bytes. Eight hold up to three bits more than the result, which is rounded.
pub fn read(bytes: &[u8]) -> f64 {
    let fraction = bytes[1..].iter().fold(0_u64, |fraction, &byte| fraction << 8 | u64::from(byte));
    let power = 4 * (i32::from(bytes[0] & 0x7F) - BIAS) - 8 * (bytes.len() as i32 - 1);
    let magnitude = fraction as f64 * 2_f64.powi(power);
    if bytes[0] >= 0x80 { -magnitude } else { magnitude }
}

/// Writes the nearest value. False if `value` is too large or too small to have one.
pub fn write(value: f64, out: &mut [u8]) -> bool {
    let bits = 8 * (out.len() as i32 - 1);
    let fraction_at = |power: i32| (value.abs() * 2_f64.powi(bits - 4 * power)).round();
    let Some(power) = (-BIAS..BIAS).find(|&power| fraction_at(power) < 2_f64.powi(bits)) else {
        return false;
    };
    let fraction = fraction_at(power) as u64;
    out.copy_from_slice(&fraction.to_be_bytes()[8 - out.len()..]);
    out[0] = (power + BIAS) as u8 | u8::from(value.is_sign_negative()) << 7;
    fraction != 0 || value == 0.0
}
