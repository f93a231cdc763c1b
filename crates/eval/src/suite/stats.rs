//! What a few runs can and cannot say about a rate.

use serde::Serialize;

/// The normal quantile for 95%, two-sided.
const Z: f64 = 1.959_963_984_540_054;

/// How often something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Proportion {
    pub(crate) count: u32,
    pub(crate) of: u32,
}

impl Proportion {
    pub(crate) fn rate(self) -> Option<f64> {
        (self.of > 0).then(|| f64::from(self.count) / f64::from(self.of))
    }

    /// Wilson's 95% score interval, which stays accurate at 0, at 1 and for few runs.
    pub(crate) fn interval(self) -> Option<(f64, f64)> {
        let (p, n) = (self.rate()?, f64::from(self.of));
        let centre = p + Z * Z / (2.0 * n);
        let spread = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        let scale = 1.0 + Z * Z / n;
        // At either end the formula is off by a rounding error.
        let low = if self.count == 0 { 0.0 } else { (centre - spread) / scale };
        let high = if self.count == self.of { 1.0 } else { (centre + spread) / scale };
        Some((low, high))
    }

    /// pass^k: the unbiased estimate of the chance that `k` new runs all pass.
    pub(crate) fn all_of(self, k: u32) -> Option<f64> {
        let draw = |taken| f64::from(self.count.saturating_sub(taken)) / f64::from(self.of - taken);
        (k <= self.of).then(|| (0..k).map(draw).product())
    }

    /// pass@k: the unbiased estimate of the chance that one or more of `k` new runs pass.
    pub(crate) fn any_of(self, k: u32) -> Option<f64> {
        Some(1.0 - Self { count: self.of - self.count, ..self }.all_of(k)?)
    }

    /// Fisher's exact test, two-sided: how likely a gap this wide is if both have one true rate.
    pub(crate) fn p_value(self, other: Self) -> f64 {
        let together = self.count + other.count;
        let weight = |own: u32| ln_choose(self.of, own) + ln_choose(other.of, together - own);
        let (observed, all) = (weight(self.count), ln_choose(self.of + other.of, together));
        let possible = together.saturating_sub(other.of)..=together.min(self.of);
        let as_unlikely = possible.map(weight).filter(|weight| *weight <= observed + 1e-7);
        as_unlikely.map(|weight| (weight - all).exp()).sum::<f64>().min(1.0)
    }
}

fn ln_choose(n: u32, k: u32) -> f64 {
    (0..k.min(n - k)).map(|taken| (f64::from(n - taken) / f64::from(taken + 1)).ln()).sum()
}

impl FromIterator<bool> for Proportion {
    fn from_iter<I: IntoIterator<Item = bool>>(runs: I) -> Self {
        let add = |sum: Self, is_hit| Self { count: sum.count + u32::from(is_hit), of: sum.of + 1 };
        runs.into_iter().fold(Self::default(), add)
    }
}

impl std::iter::Sum for Proportion {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |a, b| Self { count: a.count + b.count, of: a.of + b.of })
    }
}

impl Serialize for Proportion {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (rate, interval) = (self.rate(), self.interval());
        serde_json::json!({"count": self.count, "of": self.of, "rate": rate, "interval": interval})
            .serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(count: u32, of: u32) -> Proportion {
        Proportion { count, of }
    }

    /// Newcombe, "Two-sided confidence intervals for the single proportion" (1998), method 3.
    #[test]
    fn intervals_are_the_published_ones() {
        for (count, of, published) in [
            (81, 263, "0.2553 0.3662"),
            (15, 148, "0.0624 0.1605"),
            (0, 20, "0.0000 0.1611"),
            (1, 29, "0.0061 0.1718"),
            (29, 29, "0.8830 1.0000"),
        ] {
            let (low, high) = share(count, of).interval().unwrap();
            assert_eq!(format!("{low:.4} {high:.4}"), published);
        }
        assert_eq!(share(0, 0).interval(), None);
    }

    /// Fisher's tea tasting, and the table in Wikipedia's article on the test.
    #[test]
    fn p_values_are_the_published_ones() {
        assert_eq!(format!("{:.4}", share(3, 4).p_value(share(1, 4))), "0.4857");
        assert_eq!(format!("{:.6}", share(1, 12).p_value(share(9, 12))), "0.002759");
        assert_eq!(format!("{:.4}", share(3, 3).p_value(share(0, 3))), "0.1000");
        assert_eq!(share(5, 5).p_value(share(5, 5)), 1.0);
    }

    /// The definitions of Chen et al. (2021) and Yao et al. (2024): the share of all sets of `k`
    /// runs in which one passes, and in which all do.
    #[test]
    fn pass_estimates_are_the_shares_of_all_draws() {
        for of in 1..=8 {
            for (count, k) in (0..=of).flat_map(|count| (1..=of).map(move |k| (count, k))) {
                let draws = || (0_u32..1 << of).filter(|draw| draw.count_ones() == k);
                let passing = (1 << count) - 1;
                let any: Proportion = draws().map(|draw| draw & passing != 0).collect();
                let all: Proportion = draws().map(|draw| draw & passing == draw).collect();
                assert!((share(count, of).any_of(k).unwrap() - any.rate().unwrap()).abs() < 1e-12);
                assert!((share(count, of).all_of(k).unwrap() - all.rate().unwrap()).abs() < 1e-12);
            }
            assert_eq!(share(1, of).any_of(of + 1), None);
        }
    }
}
