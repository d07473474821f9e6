//! A comment may contain arbitrary bytes.

use std::io::{self, Read};

use sathorn::program::{Options, run_script};

use crate::support::run_sathorn;

/// Returns `template` with each `@` replaced by a comment that contains `content`.
fn insert_comments(template: &str, content: &[u8]) -> Vec<u8> {
    let segments: Vec<&[u8]> = template.split('@').map(str::as_bytes).collect();
    segments.join(&[b";", content, b"\n"].concat()[..])
}

fn create_comment_contents() -> [Vec<u8>; 4] {
    let all_bytes = (0..=u8::MAX).filter(|byte| !b"\r\n".contains(byte)).collect();
    [all_bytes, b"na\xefve \xc3".to_vec(), b"\0a\0".to_vec(), b"\xe9".repeat(40_000)]
}

const HORN_TEMPLATE: &str = "@(declare-fun |P;| (Int) Bool) (assert @(|P;| @1)) (push)
    (assert (not (|P;| 1))) (check-sat) @(@pop @1) (check-sat) (get-value ((|P;| 1))) @";
const EXPECTED_HORN_RESPONSES: &str = "unsat\nsat\n(((|P;| 1) true))\n";

#[test]
fn ignores_comments_in_horn_script() {
    for content in create_comment_contents() {
        let result = run_sathorn(&[], insert_comments(HORN_TEMPLATE, &content));
        assert_eq!((result.stdout.as_str(), result.exit_code), (EXPECTED_HORN_RESPONSES, 0));
    }
}

/// Returns one byte for each read.
struct BytewiseReader<'a>(&'a [u8]);

impl Read for BytewiseReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

#[test]
fn ignores_comment_split_across_reads() {
    let script = insert_comments(HORN_TEMPLATE, b"\xe9 \xc3\xa9 (|\xff");
    let mut output = Vec::new();
    run_script(BytewiseReader(&script), &mut output, Options::default()).unwrap();
    assert_eq!(String::from_utf8(output).unwrap(), EXPECTED_HORN_RESPONSES);
}

#[test]
fn ignores_comments_in_non_horn_script() {
    let template = "(declare-const n Int) (assert (= @n 4)) (check-sat @) (get-value (n @))
        (push) @(assert (or false ;\r(< n @0)))\n(check-sat) @(pop) (check-sat)";
    for (content, logic) in
        create_comment_contents().iter().zip(["", "(set-logic QF_LIA)"].iter().cycle())
    {
        let result = run_sathorn(&[], insert_comments(&format!("{logic}{template}"), content));
        assert_eq!((result.stdout.as_str(), result.exit_code), ("sat\n((n 4))\nunsat\nsat\n", 0));
    }
}
