//! Merges units, for a build that finds that they share state.

use std::collections::{BTreeMap, HashSet};

use super::{Plan, Unit, declarations};

impl Plan {
    /// Each set holds indices of units with the same architectures, flags and defines. Sets that
    /// overlap become one unit, which has the name of its first.
    pub fn join_units<'a>(&mut self, sets: impl IntoIterator<Item = &'a [usize]>) {
        let mut leaders: Vec<usize> = (0..self.units.len()).collect();
        for set in sets {
            let old: Vec<usize> = set.iter().map(|&unit| leaders[unit]).collect();
            let first = old.iter().copied().min().unwrap_or_default();
            leaders.iter_mut().filter(|it| old.contains(it)).for_each(|leader| *leader = first);
        }
        let mut joined: BTreeMap<usize, Unit> = BTreeMap::new();
        for (unit, leader) in self.units.drain(..).zip(leaders) {
            match joined.get_mut(&leader) {
                Some(first) => absorb(first, unit),
                None => drop(joined.insert(leader, unit)),
            }
        }
        self.units = joined.into_values().collect();
        for (index, unit) in self.units.iter_mut().enumerate() {
            let mut now_held = HashSet::new();
            for &member in &unit.instances {
                let instance = &mut self.instances[member];
                instance.unit = index;
                let declared =
                    |text| declarations::in_namespace(text, instance.namespace.as_deref());
                now_held.extend(instance.declaration.as_deref().map(declared));
            }
            // The unit may have been told of a specialisation that it now defines itself.
            unit.definitions.retain(|definition| !now_held.contains(&**definition));
        }
    }
}

fn absorb(first: &mut Unit, other: Unit) {
    fn add_new<T: PartialEq>(known: &mut Vec<T>, mut more: Vec<T>) {
        more.retain(|item| !known.contains(item));
        known.extend(more);
    }
    add_new(&mut first.compilation.includes, other.compilation.includes);
    add_new(&mut first.definitions, other.definitions);
    first.compilation.requires.extend(other.compilation.requires);
    first.compilation.code = first.compilation.code.max(other.compilation.code);
    first.instances.extend(other.instances);
    first.cost += other.cost;
}
