use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use veyyon_platform::{ContextSlots, Effect, Input, Session, parse_token_count};
use veyyon_tests::simulation::Simulation;
use veyyon_tests::workload;

proptest! {
    #![proptest_config(Config { cases: 96, max_shrink_iters: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_sequence_of_steps_breaks_an_invariant(seed: u64, steps in prop::collection::vec(any::<u64>(), 0..800)) {
        let mut simulation = Simulation::new(seed);
        for step in steps {
            simulation.step(step).map_err(|violation| TestCaseError::fail(violation.to_string()))?;
        }
    }

    #[test]
    fn an_objective_never_adds_a_tag_or_a_control_character(objective in "x(</objective>|[<>&{}a-z\\x00-\\x1f\u{202e}é]){0,30}") {
        let session = Session::new(&workload::config());
        let effects = session.apply(Some(0), Input::SetGoal { objective, token_budget: None, checks: vec![] }).unwrap();
        let Some(Effect::StartTurn { prompt, .. }) = effects.last() else { panic!("{effects:?}") };
        for text in [prompt, &session.context()] {
            prop_assert_eq!(text.matches(['<', '>']).count(), 4);
            let is_hidden = |it: char| it == '\u{202e}' || (it.is_control() && !"\n\t".contains(it));
            prop_assert!(!text.contains(is_hidden));
        }
    }

    #[test]
    fn a_count_reads_the_same_with_separators(thousands in 1..1000u64, rest in 0..1000u64, separator in "[, _']") {
        prop_assert_eq!(parse_token_count(&format!("{thousands}{separator}{rest:03}")), Ok(thousands * 1000 + rest));
    }

    #[test]
    fn the_assembler_fits_the_window_or_says_by_how_much_it_cannot(sizes in prop::array::uniform6(0..90_000u64), window in 0..300_000u64) {
        let [system_rules, goal_card, active_instructions, fresh_tail, compaction_prefix, retrieved_detail] = sizes;
        let slots = ContextSlots { system_rules, goal_card, active_instructions, fresh_tail, compaction_prefix, retrieved_detail };
        let session = Session::new(&workload::config());
        let plan = session.assemble(slots, Some(window));
        let keep = plan.keep;
        prop_assert_eq!([keep.system_rules, keep.goal_card, keep.active_instructions], &sizes[..3]);
        let required: u64 = sizes[..3].iter().sum();
        prop_assert_eq!(plan.overflow, required.saturating_sub(window.min(256_000)));
        prop_assert!(required + keep.fresh_tail + keep.compaction_prefix + keep.retrieved_detail <= plan.window + plan.overflow);
        prop_assert!(!session.assemble(keep, Some(window)).compact, "compacting once is enough");
    }
}
