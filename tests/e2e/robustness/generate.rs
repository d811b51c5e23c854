//! The seeded choices: which resources take part, and what happens to them next.

use fastrand::Rng;

use super::history::{Event, Fault, Shape, Step, Subject};
use super::lane::Lane;
use crate::conformance::KINDS;

/// One lane for each kind and shape, and the rest mostly idle jobs: starting a task costs ten times as much as a step.
pub fn subjects(jobs: usize) -> Vec<Subject> {
    use Shape::*;
    let mix = [Idle, Batch, Service, Migration, System, Canary, Idle, Batch, Idle, Service];
    let shape = |nth: usize| if (nth / mix.len()).is_multiple_of(3) { mix[nth % mix.len()] } else { Idle };
    (0..jobs).map(shape).map(Subject::Job).chain((0..KINDS.len()).map(Subject::Kind)).collect()
}

pub fn events(random: &mut Rng) -> Vec<Event> {
    let of_operator = [Event::Downtime, Event::KillBeforeWrite, Event::KillAfterWrite, Event::HandOver];
    let chances = [(Event::Collect, 5), (Event::ClientOutage, 30), (of_operator[random.usize(..4)], 3)];
    chances.into_iter().filter(|(_, one_in)| random.u32(..one_in) == 0).map(|(event, _)| event).collect()
}

pub fn step(random: &mut Rng, lane: &dyn Lane) -> Option<Step> {
    let weighted =
        |step: &Step| std::iter::repeat_n(*step, weight(*step) * if lane.ends_a_pause(*step) { 6 } else { 1 });
    random.choice(Step::ALL.iter().filter(|step| lane.allows(**step)).flat_map(weighted).collect::<Vec<_>>())
}

fn weight(step: Step) -> usize {
    use Step::*;
    match step {
        Promote => 12,
        Break | KillTask | Edit | Retry | StopInNomad | EditInNomad | ScaleInNomad | NextId => 3,
        Comment | AdoptAlways | EditSecret | Partition | Suspend | Replace | Delete | PreviousId => 1,
        _ => 2,
    }
}

/// Early requests are the likeliest, because every step makes them.
pub fn fault(random: &mut Rng) -> Option<(Fault, usize)> {
    let after = random.usize(..12).min(random.usize(..12));
    random.choice(Fault::ALL).map(|fault| (*fault, after)).filter(|_| random.u32(..3) == 0)
}
