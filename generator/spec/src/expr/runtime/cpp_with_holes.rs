//! Keeps C++ apart from its numbers, so that rows which differ only in those can share the code.

use std::fmt;

/// A hole marks a constant's place. It is a control character, which no `cpp("…")` may hold.
pub const INTEGER_HOLE: char = '\u{1}';
pub const FLOAT_HOLE: char = '\u{2}';

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CppWithHoles {
    /// The code has a hole in the place of each constant.
    pub code: String,
    /// Each pair is a hole's character and the constant that belongs there.
    pub constants: Vec<(char, String)>,
}

impl CppWithHoles {
    pub fn integer(constant: String) -> CppWithHoles {
        CppWithHoles { code: INTEGER_HOLE.into(), constants: vec![(INTEGER_HOLE, constant)] }
    }

    /// Returns the code with these texts in its holes.
    pub fn filled(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut between = self.code.split([INTEGER_HOLE, FLOAT_HOLE]);
        let mut cpp = between.next().unwrap_or_default().to_owned();
        for (text, rest) in texts.into_iter().zip(between) {
            cpp.extend([text.as_ref(), rest]);
        }
        cpp
    }
}

/// Prints the code with its own constants in the holes.
impl fmt::Display for CppWithHoles {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.filled(self.constants.iter().map(|(_, text)| text)))
    }
}
