//! Token counts as people write and read them.

use crate::text::{clipped, trimmed};
use crate::{Error, Result};

/// Reads `50000`, `50,000`, `50 000`, `50k` or `1.5M`. A number that has two readings is an error.
pub fn parse_token_count(text: &str) -> Result<u64> {
    let shown = clipped(trimmed(text), 40);
    let fail = |why: &str| Error::input(format!("`{shown}` {why}. Write it like 50000, 50k or 1.5M."));
    let lower = shown.to_lowercase();
    let number =
        ["tokens", "token"].iter().find_map(|unit| lower.strip_suffix(unit)).unwrap_or(&lower).trim_end();
    let scales = [("k", 3), ("thousand", 3), ("m", 6), ("million", 6)];
    let scaled =
        scales.iter().find_map(|(suffix, zeros)| Some((number.strip_suffix(suffix)?.trim_end(), *zeros)));
    let (number, zeros) = scaled.unwrap_or((number, 0));

    let is_separator =
        |character: char| character.is_whitespace() || matches!(character, ',' | '.' | '_' | '\'' | '’');
    let groups: Vec<&str> = number.split(is_separator).collect();
    if !groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        || groups.concat().is_empty()
    {
        return Err(fail("is not a number of tokens"));
    }
    let separators: Vec<&str> = number.matches(is_separator).collect();
    let grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && separators.windows(2).all(|pair| pair[0] == pair[1]);
    let decimals = match separators[..] {
        [] => 0,
        // A point or a comma marks decimals in some countries and thousands in others.
        ["."] if grouped => return Err(fail("is ambiguous: the point may mark decimals or thousands")),
        [","] if zeros > 0 => return Err(fail("is ambiguous: the comma may mark decimals or thousands")),
        ["."] if groups[1].len() <= zeros => groups[1].len(),
        ["."] => return Err(fail("is not a whole number of tokens")),
        _ if grouped => 0,
        _ => return Err(fail("is ambiguous: its digits are not in groups of three")),
    };
    match format!("{}{}", groups.concat(), "0".repeat(zeros - decimals)).parse() {
        Ok(0) => Err(fail("leaves nothing to spend")),
        Ok(count) => Ok(count),
        Err(_) => Err(fail("is too large")),
    }
}

/// `950`, `1.5K`, `20K`, `1.2M`. It rounds down, so that a meter never shows more than was spent.
pub(crate) fn short_count(count: u64) -> String {
    let (unit, suffix) = match count {
        0..1000 => return count.to_string(),
        1000..1_000_000 => (1000, 'K'),
        _ => (1_000_000, 'M'),
    };
    match (count / unit, count % unit / (unit / 10)) {
        (whole, tenths) if tenths == 0 || whole >= 100 => format!("{whole}{suffix}"),
        (whole, tenths) => format!("{whole}.{tenths}{suffix}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_as_people_write_them() {
        let fifty = [
            "50000",
            "50k",
            " 50 K ",
            "50,000",
            "50 000",
            "50\u{a0}000",
            "50_000",
            "50'000",
            "0.05M",
            "50k tokens",
        ];
        for text in fifty {
            assert_eq!(parse_token_count(text), Ok(50_000), "{text}");
        }
        for text in ["1.5M", "1,500,000", "1.500.000", "1500k", "1.5 million"] {
            assert_eq!(parse_token_count(text), Ok(1_500_000), "{text}");
        }
    }

    #[test]
    fn a_doubtful_count_names_its_cause() {
        let causes = [
            ("50.000", "ambiguous"),
            ("1,5M", "ambiguous"),
            ("1.500k", "ambiguous"),
            ("50,00", "ambiguous"),
            ("1,000.000", "ambiguous"),
            ("1.5", "whole number"),
            ("-5", "not a number"),
            ("$5", "not a number"),
            ("k", "not a number"),
            ("0", "nothing to spend"),
            ("99999999999999999999", "too large"),
        ];
        for (text, cause) in causes {
            assert!(parse_token_count(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn short_counts_round_down() {
        let shown = [0, 999, 1000, 1590, 20_000, 150_900, 999_999, 1_250_000].map(short_count);
        assert_eq!(shown, ["0", "999", "1K", "1.5K", "20K", "150K", "999K", "1.2M"]);
    }
}
