//! Parsing and normalization of the binary's output.

/// Replaces each run of whitespace in `text` by one space, and trims both ends.
pub fn normalize_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns the value of the statistic `:{name}` in `output`. Panics if it is missing.
#[track_caller]
pub fn parse_statistic(output: &str, name: &str) -> u64 {
    let Some((_, suffix)) = output.split_once(&format!(":{name} ")) else {
        panic!("the statistic :{name} is missing from:\n{output}");
    };
    let digits = suffix.split(|c: char| !c.is_ascii_digit()).next().unwrap();
    digits.parse().expect("a statistic is an unsigned integer")
}
