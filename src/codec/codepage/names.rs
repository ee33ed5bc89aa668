//! The code page that a name means.

use std::str::FromStr;

use encoding_rs::{Encoding, SHIFT_JIS, UTF_8};

use super::double_byte::{DoubleBytes, SHIFT_IN, SHIFT_OUT};
use super::page::{CodePage, MultiByte};
use super::tables::{EBCDIC, ONE_WAY, UNMAPPED};
use crate::codec::number::Digits;

const NEW_LINE: u8 = 0x15;
const LINE_FEED: u8 = 0x25;

impl FromStr for CodePage {
    type Err = String;

    fn from_str(spelling: &str) -> Result<Self, String> {
        let spelling = spelling.to_ascii_lowercase();
        let (label, variant) = spelling.split_once(',').unwrap_or((&spelling, ""));
        let plain = label.replace(['-', '_', ' '], "");
        let prefixes = ["xibm", "ibm", "cp", "ccsid", "ebcdic"];
        let bare = prefixes.iter().find_map(|prefix| plain.strip_prefix(prefix)).unwrap_or(&plain);
        let ebcdic_page = EBCDIC.iter().find(|(known, _)| bare.parse() == Ok(*known));
        match (ebcdic_page, variant.trim()) {
            (Some((number, table)), "" | "swaplfnl") => Some(ebcdic(*number, table, !variant.is_empty())),
            (None, "" | "microfocus") => open(label.trim(), bare, !variant.is_empty()),
            _ => None,
        }
        .ok_or_else(|| {
            let known = Self::ebcdic_names().collect::<Vec<_>>().join(", ");
            format!("unknown code page; use {known} (perhaps with `,swaplfnl`), or ascii, latin1, windows-1252, shift_jis or utf-8 (perhaps with `,microfocus`)")
        })
    }
}

fn ebcdic(number: u16, table: &[u16; 256], swapped: bool) -> CodePage {
    let double_bytes = DoubleBytes::of(number);
    let one_way: Vec<_> =
        ONE_WAY.iter().filter(|(page, _)| *page == number).map(|&(_, byte)| byte).collect();
    let character = |byte: u8| {
        let code = match byte {
            SHIFT_OUT | SHIFT_IN if double_bytes.is_some() => UNMAPPED,
            NEW_LINE | LINE_FEED if swapped => table[usize::from(NEW_LINE + LINE_FEED - byte)],
            _ => table[usize::from(byte)],
        };
        char::from_u32(code.into()).filter(|_| code != UNMAPPED)
    };
    let name = format!("{number:03}{}", if swapped { ",swaplfnl" } else { "" });
    CodePage::new(
        name,
        Digits::Ebcdic,
        double_bytes.map_or(MultiByte::Never, MultiByte::Shifted),
        &one_way,
        character,
    )
}

/// The page of the ASCII family that `label` names. `bare` is the label without punctuation or a
/// prefix such as `cp`.
fn open(label: &str, bare: &str, micro_focus: bool) -> Option<CodePage> {
    let (digits, variant) =
        if micro_focus { (Digits::MicroFocus, ",microfocus") } else { (Digits::Ascii, "") };
    let page = |name: &str, multi_byte, character: &dyn Fn(u8) -> Option<char>| {
        CodePage::new(format!("{name}{variant}"), digits, multi_byte, &[], character)
    };
    let ascii = |byte: u8| byte.is_ascii().then_some(char::from(byte));
    // The web's labels, which encoding_rs follows, take both of these for Windows-1252.
    let encoding = match bare {
        "ascii" | "usascii" => return Some(page("ascii", MultiByte::Never, &ascii)),
        "latin1" | "iso88591" | "819" => {
            return Some(page("latin1", MultiByte::Never, &|byte| Some(byte.into())));
        }
        "932" => SHIFT_JIS,
        _ => Encoding::for_label(label.as_bytes())
            .or_else(|| Encoding::for_label(format!("cp{bare}").as_bytes()))?,
    };
    let name = encoding.name().to_ascii_lowercase();
    if encoding.is_single_byte() {
        let character = |byte| {
            encoding.decode_without_bom_handling_and_without_replacement(&[byte])?.chars().next()
        };
        return Some(page(&name, MultiByte::Never, &character));
    }
    [SHIFT_JIS, UTF_8].contains(&encoding).then(|| page(&name, MultiByte::Open(encoding), &ascii))
}
