//! Derives the declarations that other files need for a kernel's raw `text`.
//!
//! An explicit instantiation that they do not know of only costs them time. An explicit
//! specialisation that they do not know of makes them run the primary template in its place.

mod tokens;

use self::tokens::Token;

const CLASS_KEYS: [&str; 4] = ["struct", "class", "union", "enum"];
/// The parentheses after these words hold no function's parameters.
const NOT_FUNCTIONS: [&str; 6] =
    ["decltype", "alignas", "__align__", "__attribute__", "__launch_bounds__", "__cluster_dims__"];
/// The library's object need not hold a specialisation that has one of these words.
const INLINE: [&str; 4] = ["inline", "__forceinline__", "constexpr", "consteval"];
/// Namespaces are read by recursion, so deeper ones are left alone.
const DEEPEST_NAMESPACE: usize = 64;

/// Returns the lines of `NAME.cuh` for a text that has a specialisation or starts with an
/// instantiation. Any other text gets none, as its instantiations may name what only it declares.
pub fn derive(text: &str) -> Option<String> {
    let mut declarer = Declarer::default();
    let lines = declarer.scope(text, 0);
    if declarer.has_specialisation {
        return Some(lines.join("\n"));
    }
    let mut code = statements(text).into_iter().filter(|it| !it.is_directive()).peekable();
    code.peek().filter(|first| is_instantiation(first.text()))?;
    let instantiations = code.filter(|it| is_instantiation(it.text()));
    Some(instantiations.map(|it| it.as_extern()).collect::<Vec<_>>().join("\n"))
}

pub fn has_specialisation(text: &str) -> bool {
    let mut declarer = Declarer::default();
    declarer.scope(text, 0);
    declarer.has_specialisation
}

/// Recognises an explicit instantiation. `template <…>` is not one, as it starts a definition.
pub fn is_instantiation(statement: &str) -> bool {
    statement.strip_prefix("template").is_some_and(|rest| {
        rest.starts_with(char::is_whitespace) && !rest.trim_start().starts_with('<')
    })
}

/// Surrounds a declaration with its row's `defines` if it names one, and undoes them after it.
pub fn with_defines(declaration: String, defines: &[(String, String)]) -> String {
    if !defines.iter().any(|(name, _)| mentions(&declaration, name)) {
        return declaration;
    }
    defines.iter().fold(declaration, |inner, (name, value)| {
        format!(
            "#pragma push_macro(\"{name}\")\n#undef {name}\n#define {name} {value}\n{inner}\n\
             #pragma pop_macro(\"{name}\")"
        )
    })
}

pub fn in_namespace(text: &str, namespace: Option<&str>) -> String {
    namespace.map_or(text.to_owned(), |name| format!("namespace {name} {{\n{text}\n}}"))
}

/// Returns whether a header plainly defines the variable `name`, outside any class or function.
pub fn defines_variable(header: &str, name: &str) -> bool {
    let mut scopes = vec![(header, 0)];
    while let Some((text, depth)) = scopes.pop() {
        let is_worth_reading = depth < DEEPEST_NAMESPACE && mentions(text, name);
        for statement in is_worth_reading.then(|| statements(text)).into_iter().flatten() {
            let head = statement.definition_start();
            if let Some(inner) = statement.namespace_body() {
                scopes.push((inner, depth + 1));
            } else if statement.tokens[0].text != "extern"
                && statement.outermost().any(|(index, word)| index < head && word == name)
            {
                return true;
            }
        }
    }
    false
}

fn mentions(text: &str, word: &str) -> bool {
    text.split(|character| !tokens::is_word(character)).any(|other| other == word)
}

#[derive(Default)]
struct Declarer<'a> {
    has_specialisation: bool,
    /// The text defines these classes for itself, so no other file can name them.
    own_types: Vec<&'a str>,
}

impl<'a> Declarer<'a> {
    fn scope(&mut self, text: &'a str, depth: usize) -> Vec<String> {
        statements(text).iter().filter_map(|it| self.statement(it, depth)).collect()
    }

    fn statement(&mut self, statement: &Statement<'a>, depth: usize) -> Option<String> {
        let (words, text) = (statement.words(), statement.text());
        if let Some(inner) = statement.namespace_body() {
            let is_named = words.iter().rev().nth(1) != Some(&"namespace");
            let lines = (is_named && depth < DEEPEST_NAMESPACE)
                .then(|| self.scope(inner, depth + 1).join("\n"))?;
            return Some(format!("{} {{\n{lines}\n}}", statement.up_to(words.len() - 1)));
        }
        let head = statement.up_to(statement.definition_start());
        let is_nameable = !self.own_types.iter().any(|name| mentions(head, name));
        match words[..] {
            _ if statement.is_directive() => Some(text.to_owned()),
            [key, name, ..] if CLASS_KEYS.contains(&key) && statement.parameters().is_none() => {
                let is_scoped_enum = CLASS_KEYS.contains(&name);
                self.own_types.extend(words.get(1 + usize::from(is_scoped_enum)));
                None
            }
            ["using" | "typedef" | "namespace", ..] => {
                let is_own = self.own_types.iter().any(|name| mentions(text, name));
                if is_own {
                    let alias = if words[0] == "using" { 1 } else { words.len().saturating_sub(2) };
                    self.own_types.extend(words.get(alias));
                }
                (!is_own).then(|| text.to_owned())
            }
            _ if !is_nameable => None,
            _ if is_instantiation(text) => Some(statement.as_extern()),
            _ => statement.specialisation().inspect(|_| self.has_specialisation = true),
        }
    }
}

struct Statement<'a> {
    source: &'a str,
    /// A statement has at least one token.
    tokens: Vec<Token<'a>>,
}

fn statements(source: &str) -> Vec<Statement<'_>> {
    let (mut done, mut open) = (Vec::new(), Statement { source, tokens: Vec::new() });
    let mut tokens = tokens::split(source).into_iter().peekable();
    while let Some(token) = tokens.next() {
        let (is_semicolon, is_braced) = (token.text == ";", token.braced().is_some());
        open.tokens.push(token);
        // A constructor's initializers may be in braces too, and a body may have handlers.
        let goes_on = |next: &Token| [",", "catch"].contains(&next.text) || next.braced().is_some();
        let ends_body = is_braced
            && !tokens.peek().is_some_and(goes_on)
            && (open.parameters().is_some() || open.namespace_body().is_some());
        if is_semicolon || ends_body || open.is_directive() || tokens.peek().is_none() {
            done.push(std::mem::replace(&mut open, Statement { source, tokens: Vec::new() }));
        }
    }
    done
}

impl<'a> Statement<'a> {
    fn words(&self) -> Vec<&'a str> {
        self.tokens.iter().map(|token| token.text).collect()
    }

    fn text(&self) -> &'a str {
        self.up_to(self.tokens.len())
    }

    /// Returns the text of the first `count` tokens.
    fn up_to(&self, count: usize) -> &'a str {
        let start = self.tokens[0].range.start;
        &self.source[start..self.tokens[..count].last().map_or(start, |last| last.range.end)]
    }

    fn is_directive(&self) -> bool {
        self.tokens[0].text.starts_with('#')
    }

    fn namespace_body(&self) -> Option<&'a str> {
        let is_namespace = self.tokens.iter().take(2).any(|token| token.text == "namespace");
        self.tokens.last()?.braced().filter(|_| is_namespace)
    }

    fn as_extern(&self) -> String {
        format!("extern {};", self.text().trim_end_matches(';').trim_end())
    }

    /// Returns the tokens outside any `<…>`, with their indices, except an operator's own symbol.
    fn outermost(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let (mut depth, mut is_operator) = (0_usize, false);
        self.tokens.iter().enumerate().filter_map(move |(index, token)| {
            is_operator = token.text == "operator" || is_operator && !token.text.starts_with('(');
            match token.text {
                _ if is_operator => {}
                "<" => depth += 1,
                ">" => depth = depth.saturating_sub(1),
                text if depth == 0 => return Some((index, text)),
                _ => {}
            }
            None
        })
    }

    /// Returns the index of the token that holds a function's parameters.
    fn parameters(&self) -> Option<usize> {
        let mut head = self.outermost().take_while(|(_, it)| *it != "=" && !it.starts_with('{'));
        let follows_name =
            |index: usize| index > 0 && !NOT_FUNCTIONS.contains(&self.tokens[index - 1].text);
        head.find(|&(index, text)| text.starts_with('(') && follows_name(index)).map(|it| it.0)
    }

    /// Returns the index of the token with which a body or an initializer starts.
    fn definition_start(&self) -> usize {
        let starts = |text: &str| ["=", ":", ";", "try"].contains(&text) || text.starts_with('{');
        self.outermost().find(|(_, text)| starts(text)).map_or(self.tokens.len(), |it| it.0)
    }

    /// If this is a specialisation, returns what another file needs. That is a declaration where
    /// the library can hold the definition, and otherwise the definition.
    fn specialisation(&self) -> Option<String> {
        let (words, text, start) = (self.words(), self.text(), self.definition_start());
        let (first, key) = self.outermost().find(|(_, word)| *word != "template")?;
        let (head, is_function) = (words.get(first..start)?, self.parameters().is_some());
        let is_class = CLASS_KEYS.contains(&key) && !is_function;
        let is_partial = is_class && words[0] == "template" && head.contains(&"<");
        if !is_partial && !words.starts_with(&["template", "<", ">"]) {
            return None;
        }
        let has = |word: &str| head.contains(&word);
        let is_on_device = has("__device__") || has("__constant__");
        let is_member = head.windows(2).any(|pair| pair == [">", "::"]);
        let is_bodiless = matches!(words[start..], [] | [";"] | ["=", "delete" | "default", ..]);
        let is_deduced = has("auto") && !has("->");
        let lines = if is_class || is_bodiless || INLINE.into_iter().any(has) {
            text.to_owned()
        } else if is_on_device || is_deduced || !(is_function || is_member) {
            // Device code is not linked between files, and C++ cannot merely declare the others.
            let (template, rest) = text.split_at(self.up_to(first).len());
            format!("{template} inline{}{rest}", if rest.starts_with(' ') { "" } else { " " })
        } else {
            format!("{};", self.up_to(start))
        };
        let needs_nvcc = has("__global__") || is_on_device && !has("__host__");
        Some(if needs_nvcc { format!("#ifdef __CUDACC__\n{lines}\n#endif") } else { lines })
    }
}

#[cfg(test)]
mod tests;
