//! The CRC-64/NVME of a file, put together from those of its parts, which threads work out apart.

use serde::{Deserialize, Serialize};

/// The CRC's polynomial. Here and below, the highest bit is the coefficient of x to the power 0.
const POLYNOMIAL: u64 = 0x9A6C_9329_AC4B_C9B5;

/// Entry `n` is x to the power of the number of bits in 2ⁿ bytes.
const SHIFTS: [u64; 64] = {
    let mut shifts = [1 << (63 - 8); 64];
    let mut n = 1;
    while n < shifts.len() {
        shifts[n] = multiply(shifts[n - 1], shifts[n - 1]);
        n += 1;
    }
    shifts
};

/// The product of two polynomials, modulo the CRC's.
const fn multiply(mut a: u64, mut b: u64) -> u64 {
    let mut product = 0;
    while a != 0 {
        product ^= b * (a >> 63);
        b = (b >> 1) ^ (POLYNOMIAL * (b & 1));
        a <<= 1;
    }
    product
}

/// The CRC and the length of some bytes. The default is that of none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Checksum {
    pub crc: u64,
    pub len: u64,
}

impl Checksum {
    pub fn of(bytes: &[u8]) -> Self {
        Self { crc: crc_fast::crc64_nvme(bytes), len: bytes.len() as u64 }
    }

    /// Goes on with the bytes of `next`. This takes a microsecond, where `crc_fast`'s own way
    /// takes as long as reading a whole block.
    pub fn append(&mut self, next: Self) {
        let shifts = SHIFTS.iter().enumerate().filter(|(n, _)| next.len >> n & 1 == 1);
        self.crc = shifts.fold(self.crc, |crc, (_, &shift)| multiply(crc, shift)) ^ next.crc;
        self.len += next.len;
    }
}

/// Tells one file's records from another's: `crc64nvme:CHECKSUM:LENGTH`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ContentHash(pub String);

impl From<Checksum> for ContentHash {
    fn from(Checksum { crc, len }: Checksum) -> Self {
        Self(format!("crc64nvme:{crc:016x}:{len}"))
    }
}

impl ContentHash {
    /// The number of bytes that were hashed.
    pub fn bytes(&self) -> Option<u64> {
        self.0.rsplit(':').next()?.parse().ok()
    }

    pub fn is_of_nothing(&self) -> bool {
        *self == Checksum::default().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_to_the_whole_wherever_it_is_cut() {
        let mut check = Checksum::of(b"1234");
        check.append(Checksum::of(b"56789"));
        assert_eq!(check, Checksum { crc: 0xAE8B_1486_0A79_9888, len: 9 });

        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<_> = (0..3_000_000).map(|_| random.u8(..)).collect();
        for cut in [0, 1, 4096, 1_234_567, bytes.len()] {
            let mut sum = Checksum::default();
            sum.append(Checksum::of(&bytes[..cut]));
            sum.append(Checksum::of(&bytes[cut..]));
            assert_eq!(sum, Checksum::of(&bytes), "{cut}");
        }
    }
}
