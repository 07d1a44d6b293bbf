use super::*;

fn with_names<T>(symbols: &[&str], ask: impl FnOnce(&Names) -> T) -> T {
    let symbols: Vec<Box<str>> = symbols.iter().map(|symbol| Box::from(*symbol)).collect();
    ask(&Names::of_symbols(&symbols))
}

fn short(symbol: &str) -> String {
    with_names(&[symbol], |names| names.short(0).to_owned())
}

const ANONYMOUS: &str = "_ZN2at39_GLOBAL__N__5cd812b1_7_Loss_cu_5b0651e14lossIdLi3EEEvPT_";
const VERSIONED: &str = "_ZN3cub17CUB_300001_SM_9006detail4scanIN4cuda3std3__44plusIvEELm8EEEvT_";
const LAMBDA: &str = "_Z5applyILi4EZZ3negR4IterENKUlvE0_clEvEUlffE_EvT0_";
const WRAPPED: &str = "_Z5applyI17__nv_dl_wrapper_tI11__nv_dl_tagIPFviEXadL_Z3runiEELj1EEJiEEEvT_";

#[test]
fn a_name_loses_what_nobody_reads() {
    let expected = [
        (ANONYMOUS, "at::loss", "loss<double, 3>", false),
        (VERSIONED, "cub::detail::scan", "scan<plus<void>, 8>", false),
        (LAMBDA, "apply", "apply<4, neg::lambda(float, …)>", true),
        (WRAPPED, "apply", "apply<run::lambda>", true),
        ("_Z1kIL4Mode1ELb1ELin2EPKhEvv", "k", "k<Mode(1), true, -2, unsigned char const*>", false),
        ("_Z1kI11my_operatorIiEfEvv", "k", "k<my_operator<int>, float>", false),
        ("_Z8UltraEUli", "UltraEUl", "UltraEUl", false),
        ("_ZNK3AddIfEclEff", "Add", "Add<float>::operator()", false),
        ("_ZlsI1AEvT_", "operator<<", "operator<<<A>", false),
        ("_ZL5localv", "local", "local", false),
        ("__nv_static_25__5cd812b1_4_a_cu_5b0651e1__Z5localv", "local", "local", false),
        ("f", "f", "f", false),
    ];
    for (symbol, template, short, is_lambda) in expected {
        with_names(&[symbol], |names| {
            let found = (names.template(0), names.short(0), names.is_lambda(0));
            assert_eq!(found, (template, short, is_lambda), "{}", names.full(0));
        });
    }
}

#[test]
fn later_templates_give_way_to_values() {
    let policy = "20SomeVeryLongPolicyOfIiE";
    let name = short(&format!("_Z1kI3AddIdE{}Li7EEvv", policy.repeat(9)));
    assert!(name.starts_with("k<Add<double>, SomeVeryLongPolicyOf<int>, "), "{name}");
    assert!(name.ends_with(", …, 7>") && name.len() < 110, "{name}");
}

#[test]
fn names_that_would_be_alike_say_how_they_differ() {
    let other_file = ANONYMOUS.replace("Loss", "Norm");
    let other_hash = other_file.replace("5cd8", "0000");
    let symbols = [ANONYMOUS, &other_file, &other_hash, "_ZN1a1kEv", "_ZN1b1kEv", "_Z1ff", "_Z1fd"];
    let expected = [
        "loss<double, 3> [Loss.cu]",
        "loss<double, 3> [Norm.cu, 1 of 2]",
        "loss<double, 3> [Norm.cu, 2 of 2]",
        "k [a]",
        "k [b]",
        "f [float]",
        "f [double]",
    ];
    assert_eq!(with_names(&symbols, |names| names.distinct(&[0, 1, 2, 3, 4, 5, 6])), expected);
}

#[test]
fn identity_outlasts_hashes_and_versions() {
    let same = |one: &str, other: &str| {
        with_names(&[one, other], |names| names.identity(0) == names.identity(1))
    };
    assert!(same(ANONYMOUS, &ANONYMOUS.replace("5cd812b1", "00000000")));
    assert!(same(VERSIONED, &VERSIONED.replace("17CUB_300001_SM_900", "21CUB_200800_SM_800_900")));
    assert!(same(&format!("{ANONYMOUS}?"), &format!("{ANONYMOUS}?").replace("5cd8", "0000")));
    assert!(!same(ANONYMOUS, &ANONYMOUS.replace("Li3E", "Li4E")));
    assert!(!same("_Z1ff", "_Z1fd"));
}

#[test]
fn a_symbol_that_cannot_be_demangled_still_shows_its_words() {
    let symbol = "_ZN2at6reduceILi128EN3c104HalfE?6MaxOps";
    assert_eq!(short(symbol), "reduce<c10 Half MaxOps …>");
    assert_eq!(with_names(&[symbol], |names| names.full(0)), symbol);
}

#[test]
fn names_that_explode_or_nest_without_end_are_given_up() {
    // Each argument is a pair of the one before: 2^30 words.
    let index = |n: u32| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
    let pairs: String = (1..31).map(|n| format!("S0_IS{0}_S{0}_E", index(n))).collect();
    let doubling = format!("_Z4bombI4PairIiiE{pairs}Evv");
    let nested = format!("_Z4bombI{}i{}Evv", "4PairI".repeat(9000), "E".repeat(9000));
    for symbol in [doubling, nested] {
        assert_eq!(short(&symbol), "bomb<Pair …>");
        assert_eq!(with_names(&[&symbol], |names| names.full(0)), symbol);
    }
}

#[test]
fn no_text_makes_naming_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces =
        ["<", ">", "(", ")", "{lambda(", "}", "::", ",", "&", "é", "9", "operator", "E", "I"];
    let demangled = with_names(&[LAMBDA], |names| names.full(0));
    for _ in 0..5000 {
        let mut text =
            [ANONYMOUS, VERSIONED, LAMBDA, WRAPPED, &demangled][random.usize(..5)].to_owned();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            if text.is_char_boundary(at) && text.is_char_boundary(at + 1) {
                text.replace_range(at..=at, pieces[random.usize(..pieces.len())]);
            }
        }
        assert!(short::name(&Term::parse(&text)).chars().count() <= 201);
        with_names(&[&text, &text], |names| {
            let _ = (names.template(0), names.is_lambda(0), names.identity(0));
            let shown = names.distinct(&[0, 1]);
            assert_ne!(shown[0], shown[1]);
        });
    }
}

#[test]
#[ignore = "needs KERNSMITH_AUDIT_PATHS, real libraries separated by colons"]
fn shortcuts_agree_with_the_demangler_on_real_libraries() {
    let paths = std::env::var_os("KERNSMITH_AUDIT_PATHS").expect("KERNSMITH_AUDIT_PATHS is set");
    let inventory =
        kernsmith_binary::inventory::of_paths(&Vec::from_iter(std::env::split_paths(&paths)), &());
    let audit = kernsmith_binary::scan::scan(inventory.unwrap(), &()).unwrap();
    let names = Names::new(&audit);
    let ids: Vec<NameId> = (0..).take(audit.names.len()).collect();
    assert!(!ids.is_empty());
    for &id in &ids {
        let (symbol, full) = (names.symbol(id), names.full(id));
        assert!(!full.starts_with("_Z"), "{symbol}");
        assert_eq!(names.template(id), names.term(id).unwrap().template(), "{symbol}");
        let is_lambda = ["{lambda(", "dl_wrapper_t<"].iter().any(|mark| full.contains(mark));
        assert_eq!(names.is_lambda(id), is_lambda, "{symbol}");
    }
    let distinct: std::collections::HashSet<String> = names.distinct(&ids).into_iter().collect();
    assert_eq!(distinct.len(), ids.len());
}
