//! The pictures of numbers that are laid out for print.

/// A number laid out for print, such as `$$,$$9.99CR`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edited {
    /// A symbol for each position.
    pub symbols: Vec<Symbol>,
    pub digits: u8,
    pub scale: i8,
    pub blank_when_zero: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symbol {
    Digit,
    /// A digit that shows as this character while it is a leading zero.
    Suppressed(char),
    /// Part of a run of `+`, `-` or currency signs. All but the first can hold a digit.
    Floating {
        sign: char,
        holds_digit: bool,
    },
    /// Shows `minus` for a negative number, else `plus`. `CR` and `DB` are two of these.
    Sign {
        plus: char,
        minus: char,
    },
    Point(char),
    Insertion(char),
}

/// An external floating-point number, such as `+9.99E+99`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scientific {
    pub whole_digits: usize,
    pub decimals: usize,
    /// The decimal point; `None` if it is only assumed.
    pub point: Option<char>,
    /// The characters that show for plus, before the digits and before the exponent.
    pub plus: [char; 2],
}

impl Scientific {
    pub fn positions(&self) -> usize {
        self.whole_digits + self.decimals + usize::from(self.point.is_some()) + "+E+99".len()
    }
}

impl Symbol {
    pub fn holds_digit(self) -> bool {
        matches!(self, Self::Digit | Self::Suppressed(_) | Self::Floating { holds_digit: true, .. })
    }
}

impl Edited {
    pub fn signed(&self) -> bool {
        self.symbols.iter().any(|symbol| {
            matches!(symbol, Symbol::Sign { .. } | Symbol::Floating { sign: '+' | '-', .. })
        })
    }
}
