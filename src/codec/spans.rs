//! Translates and classifies text 32 bytes at a time, and spells digits 16 at a time: with AVX2
//! and AVX-512 where the processor has them, and else byte by byte.

#![allow(unsafe_code)]

use super::CodePage;

/// The number of bytes that a kernel translates at once.
pub const SPAN: usize = 32;
/// The entry in a [`AsciiTable`] for an *odd* byte: one that only the general path can write.
const ODD: u8 = 0x80;
const NIBBLES: [u8; 16] = *b"0123456789......";

/// The ASCII character for each byte of a code page, or [`ODD`].
pub struct AsciiTable {
    ascii: [u8; 256],
    marked: u8,
}

impl AsciiTable {
    /// A table in which control characters and those in `odd` are odd. [`Masks::marked`] will
    /// show where the character `marked` is.
    pub fn new(codepage: &CodePage, odd: &[u8], marked: u8) -> Self {
        let ascii = |byte: usize| match codepage.character(byte as u8) {
            Some('\0') if byte == 0 => 0,
            Some(plain @ ' '..='~')
                if !odd.contains(&(plain as u8))
                    && (plain != ' ' || byte as u8 == codepage.space()) =>
            {
                plain as u8
            }
            _ => ODD,
        };
        Self { ascii: std::array::from_fn(ascii), marked }
    }
}

/// A bit for each byte of a span, the first lowest.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Masks {
    /// The bytes that are neither spaces nor low-values.
    pub content: u32,
    /// The bytes that are odd or low-values.
    pub odd: u32,
    /// The bytes that are the table's marked character.
    pub marked: u32,
}

/// The two operations, as one kind of processor does them.
pub trait Kernel: Copy {
    /// Writes the table's entry for each of `bytes` to `out`.
    fn translate(self, table: &AsciiTable, bytes: &[u8; SPAN], out: &mut [u8; SPAN]) -> Masks;

    /// Each nibble as a digit, or above 9 as a point, the highest first.
    fn spell(self, nibbles: u64) -> [u8; 16];
}

/// Work that is compiled once for each kernel.
pub trait Task {
    type Output;
    fn run(self, kernel: impl Kernel) -> Self::Output;
}

/// Runs `task` with the best kernel that the processor has.
#[inline]
pub fn run<T: Task>(task: T) -> T::Output {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx512() {
        // SAFETY: the processor has the features.
        return unsafe { x86::run_avx512(task) };
    } else if x86::has_avx2() {
        // SAFETY: the processor has the features.
        return unsafe { x86::run_avx2(task) };
    }
    task.run(Scalar)
}

#[derive(Clone, Copy)]
pub struct Scalar;

impl Kernel for Scalar {
    #[inline(always)]
    fn translate(self, table: &AsciiTable, bytes: &[u8; SPAN], out: &mut [u8; SPAN]) -> Masks {
        *out = bytes.map(|byte| table.ascii[usize::from(byte)]);
        let mask = |is_set: &dyn Fn(u8) -> bool| {
            out.iter().rfold(0, |mask, &byte| mask << 1 | u32::from(is_set(byte)))
        };
        Masks {
            content: mask(&|byte| byte & !b' ' != 0),
            odd: mask(&|byte| byte as i8 <= 0),
            marked: mask(&|byte| byte == table.marked),
        }
    }

    #[inline(always)]
    fn spell(self, nibbles: u64) -> [u8; 16] {
        std::array::from_fn(|at| NIBBLES[(nibbles >> (60 - 4 * at)) as usize & 0x0F])
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{AsciiTable, Kernel, Masks, NIBBLES, SPAN, Task};

    /// Only the functions below make one, so having one shows that the processor has its features.
    #[derive(Clone, Copy)]
    struct Vectors<const AVX512: bool>;

    #[inline]
    pub fn has_avx2() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
    }

    #[inline]
    pub fn has_avx512() -> bool {
        has_avx2() && is_x86_feature_detected!("avx512vbmi")
    }

    #[target_feature(enable = "avx2,bmi2,lzcnt")]
    pub fn run_avx2<T: Task>(task: T) -> T::Output {
        task.run(Vectors::<false>)
    }

    #[target_feature(enable = "avx2,bmi2,lzcnt,avx512vbmi")]
    pub fn run_avx512<T: Task>(task: T) -> T::Output {
        task.run(Vectors::<true>)
    }

    impl<const AVX512: bool> Vectors<AVX512> {
        /// The table's entry for each of `bytes`.
        #[inline(always)]
        fn look_up(self, table: &[u8; 256], bytes: __m256i) -> __m256i {
            // SAFETY: the processor has the features, and any bytes make a vector of their size.
            unsafe {
                if AVX512 {
                    let [a, b, c, d] = transmute::<[u8; 256], [__m512i; 4]>(*table);
                    let wide = _mm512_zextsi256_si512(bytes);
                    let low = _mm512_castsi512_si256(_mm512_permutex2var_epi8(a, wide, b));
                    let high = _mm512_castsi512_si256(_mm512_permutex2var_epi8(c, wide, d));
                    return _mm256_blendv_epi8(low, high, bytes);
                }
                let low = _mm256_and_si256(bytes, _mm256_set1_epi8(0x0F));
                let rows = table.as_chunks::<16>().0;
                // The low nibble picks from each row of the table, and each higher bit halves the rows.
                let mut found = [low; 16];
                for (found, &row) in found.iter_mut().zip(rows) {
                    *found = _mm256_shuffle_epi8(
                        _mm256_broadcastsi128_si256(transmute::<[u8; 16], __m128i>(row)),
                        low,
                    );
                }
                let bits = [
                    _mm256_slli_epi16(bytes, 3),
                    _mm256_slli_epi16(bytes, 2),
                    _mm256_slli_epi16(bytes, 1),
                    bytes,
                ];
                for (left, bit) in [8, 4, 2, 1].into_iter().zip(bits) {
                    for at in 0..left {
                        found[at] = _mm256_blendv_epi8(found[2 * at], found[2 * at + 1], bit);
                    }
                }
                found[0]
            }
        }
    }

    impl<const AVX512: bool> Kernel for Vectors<AVX512> {
        #[inline(always)]
        fn spell(self, nibbles: u64) -> [u8; 16] {
            // SAFETY: the processor has AVX2, and any bytes make a vector of their size.
            unsafe {
                let pairs = _mm_cvtsi64_si128(nibbles.swap_bytes() as i64);
                let apart = _mm_unpacklo_epi8(_mm_srli_epi16(pairs, 4), pairs);
                let table = transmute::<[u8; 16], __m128i>(NIBBLES);
                transmute(_mm_shuffle_epi8(table, _mm_and_si128(apart, _mm_set1_epi8(0x0F))))
            }
        }

        #[inline(always)]
        fn translate(self, table: &AsciiTable, bytes: &[u8; SPAN], out: &mut [u8; SPAN]) -> Masks {
            // SAFETY: the processor has AVX2, and any bytes make a vector of their size.
            unsafe {
                let all = |byte: u8| _mm256_set1_epi8(byte as i8);
                let bytes = transmute::<[u8; SPAN], __m256i>(*bytes);
                let ascii = self.look_up(&table.ascii, bytes);
                *out = transmute::<__m256i, [u8; SPAN]>(ascii);
                Masks {
                    content: !_mm256_movemask_epi8(_mm256_cmpeq_epi8(
                        _mm256_and_si256(ascii, all(!b' ')),
                        all(0),
                    )) as u32,
                    odd: _mm256_movemask_epi8(_mm256_cmpgt_epi8(all(1), ascii)) as u32,
                    marked: _mm256_movemask_epi8(_mm256_cmpeq_epi8(ascii, all(table.marked)))
                        as u32,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Translate<'a>(&'a AsciiTable, [u8; SPAN]);

    impl Task for Translate<'_> {
        type Output = ([u8; SPAN], Masks, [u8; 16]);

        fn run(self, kernel: impl Kernel) -> Self::Output {
            let mut out = [0; SPAN];
            let masks = kernel.translate(self.0, &self.1, &mut out);
            (out, masks, kernel.spell(u64::from_be_bytes(*self.1.first_chunk().unwrap())))
        }
    }

    #[test]
    fn the_kernels_agree_on_every_byte_in_every_place() {
        for page in ["037", "273", "930", "ascii", "shift_jis"] {
            let table = AsciiTable::new(&page.parse().unwrap(), b"\"", b',');
            for first in 0..256 {
                let bytes = std::array::from_fn(|at| (first + 37 * at) as u8);
                let expected = Translate(&table, bytes).run(Scalar);
                assert_eq!(run(Translate(&table, bytes)), expected, "{page}");
                #[cfg(target_arch = "x86_64")]
                if x86::has_avx2() {
                    // SAFETY: the processor has the features.
                    let found = unsafe { x86::run_avx2(Translate(&table, bytes)) };
                    assert_eq!(found, expected, "{page}");
                }
            }
        }
    }
}
