//! Cuts a failing history down to the steps that matter, by playing shorter ones side by side.

use super::history::{History, Round, Step};

/// Returns the shortest history found. `fails` says which of some histories still fail in the same way.
pub fn shrink(mut history: History, mut fails: impl FnMut(&[History]) -> Vec<bool>) -> History {
    // Events befall all lanes at once, so each attempt without them needs a play of its own.
    let mut calm = history.clone();
    calm.rounds.iter_mut().for_each(|round| (round.events, round.fault) = (Vec::new(), None));
    if calm != history && fails(std::slice::from_ref(&calm))[0] {
        history = calm;
    }
    loop {
        let steps: Vec<usize> = (1..history.rounds.len()).filter(|nth| history.rounds[*nth].step.is_some()).collect();
        let sizes = [1, 2, 4, 8, 16, 32].into_iter().filter(|size| *size < steps.len() * 2);
        let mut cuts: Vec<Vec<usize>> = sizes.flat_map(|size| steps.chunks(size).map(<[usize]>::to_vec)).collect();
        // A step that turns a field on can often go only with the one that turns it off.
        let of = |step: &Step| steps.iter().copied().filter(|nth| history.rounds[*nth].step == Some(*step)).collect();
        cuts.extend(Step::ALL.iter().map(of).filter(|same: &Vec<usize>| same.len() > 1));
        let mut harmless = keep_failing(&history, cuts, &mut fails);
        harmless.sort_by_key(|cut| std::cmp::Reverse(cut.len()));
        let together = (1..=harmless.len()).map(|count| harmless[..count].concat()).collect();
        let Some(cut) = keep_failing(&history, together, &mut fails).pop() else { break };
        history = without(&history, &cut);
    }
    for nth in 0..history.rounds.len() {
        let mut calmer = history.clone();
        calmer.rounds[nth] = Round { step: history.rounds[nth].step, ..Round::default() };
        if calmer != history && fails(std::slice::from_ref(&calmer))[0] {
            history = calmer;
        }
    }
    history
}

fn keep_failing(
    history: &History,
    cuts: Vec<Vec<usize>>,
    fails: &mut impl FnMut(&[History]) -> Vec<bool>,
) -> Vec<Vec<usize>> {
    let verdicts = fails(&cuts.iter().map(|cut| without(history, cut)).collect::<Vec<_>>());
    cuts.into_iter().zip(verdicts).filter_map(|(cut, fails)| fails.then_some(cut)).collect()
}

/// The rounds stay, so that all candidates meet the events at the same points.
fn without(history: &History, cut: &[usize]) -> History {
    let mut shorter = history.clone();
    cut.iter().for_each(|nth| (shorter.rounds[*nth].step, shorter.rounds[*nth].fault) = (None, None));
    shorter
}

#[test]
fn only_the_steps_and_events_that_a_failure_needs_are_left() {
    let history =
        "Idle: Revert, Warn, Hold, HandOver Edit DropReply@1, Hold, StopInNomad, Collect Comment, Retry, Edit";
    let fails = |history: &History| {
        let text = history.to_string();
        ["Warn", "Collect", "Retry"].iter().all(|word| text.contains(word)) && text.matches("Hold").count() != 1
    };
    let shrunk = shrink(History::parse(history), |all| all.iter().map(fails).collect());
    assert_eq!(shrunk.to_string(), "Idle: Revert, Warn, Collect, Retry");
}
