use super::*;

#[test]
fn a_specialisation_that_the_library_holds_is_declared() {
    for (text, declaration) in [
        ("template<> int f<1>() { return 1; }", "template<> int f<1>();"),
        (
            "/* ; */ template <> int f<(2 > 1)>() noexcept { return \"};\"[0] + '}' + 1'0; } // }",
            "template <> int f<(2 > 1)>() noexcept;",
        ),
        ("template <> auto f<1>() -> int { R\"x(}\")x\"; }", "template <> auto f<1>() -> int;"),
        ("template <> S<1>::S() : a{1}, b{2} {}", "template <> S<1>::S();"),
        (
            "template <> bool S<1>::operator<(S) const {}",
            "template <> bool S<1>::operator<(S) const;",
        ),
        ("template <> S<1>& S<1>::operator=(int) {}", "template <> S<1>& S<1>::operator=(int);"),
        ("template <> int S<sizeof(int)>::x = g(3);", "template <> int S<sizeof(int)>::x;"),
        (
            "template <> __global__ void k<1>(int*) {}",
            "#ifdef __CUDACC__\ntemplate <> __global__ void k<1>(int*);\n#endif",
        ),
        (
            "static int g() { return 1; }\nusing T = int;\n#if A\nnamespace a::b {\n\
             template <> T f<1>() { return g(); } template T f<2>(); }\n#endif",
            "using T = int;\n#if A\nnamespace a::b {\ntemplate <> T f<1>();\n\
             extern template T f<2>();\n}\n#endif",
        ),
        (
            "struct Own {}; using O = Own; template <> int f<O>() {} template <> int f<int>() {}",
            "template <> int f<int>();",
        ),
    ] {
        assert_eq!(derive(text).as_deref(), Some(declaration), "{text}");
        assert!(has_specialisation(declaration), "{declaration}");
    }
}

#[test]
fn a_specialisation_that_callers_must_compile_is_repeated() {
    for text in [
        "template <> struct S<1> : Base { int f() { return 1; } };",
        "template <typename T> struct S<T*> { T x; };",
        "template <> constexpr int f<1>() { return 1; }",
        "template <> inline int f<1>() { return 1; }",
        "template <> int f<1>() = delete;",
    ] {
        assert_eq!(derive(text).as_deref(), Some(text));
    }
    for rest in ["auto f<1>() { return 1; }", "int v<1> = 3;", "__host__ __device__ int f<1>() {}"]
    {
        let repeated = derive(&format!("template <> {rest}"));
        assert_eq!(repeated, Some(format!("template <> inline {rest}")));
    }
}

#[test]
fn other_text_is_not_declared() {
    for text in ["CASE(1);", "template <int N> struct S {};", "int f() { return 1; }", "}", "{"] {
        assert_eq!(derive(text), None, "{text}");
    }
}

#[test]
fn no_text_panics() {
    let pieces =
        "template < > ( ) { } ; : :: = \" ' \\ # \n /* */ // R é struct namespace operator using";
    let (pieces, mut random) = (pieces.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    for _ in 0..5000 {
        let text: String = (0..8).filter_map(|_| random.choice(&pieces).copied()).collect();
        let declaration = derive(&format!("template <> int f<1>() {{}} {text}"));
        assert!(declaration.is_some_and(|it| it.starts_with("template <> int f<1>();")), "{text}");
        derive(&format!("template <>{text}"));
    }
}
