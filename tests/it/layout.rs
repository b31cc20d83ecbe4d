//! No file imports, directly or through others, a file that imports it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use syn::{Item, UseTree};

type Module = Vec<String>;

/// The paths that each module imports, as they are written.
fn read(path: &Path, module: Module, imports: &mut BTreeMap<Module, Vec<Vec<String>>>) {
    if path.is_dir() {
        for entry in path.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = entry.file_stem().unwrap().to_str().unwrap();
            // Tests may use anything.
            if name != "tests" {
                let own = Some(name.to_owned()).filter(|name| name != "mod" && name != "lib");
                read(&entry, module.iter().cloned().chain(own).collect(), imports);
            }
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let items = syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap().items;
        let trees = items.iter().filter_map(|item| if let Item::Use(item) = item { Some(&item.tree) } else { None });
        imports.insert(module, trees.flat_map(paths).collect());
    }
}

fn paths(tree: &UseTree) -> Vec<Vec<String>> {
    match tree {
        UseTree::Path(path) => {
            paths(&path.tree).into_iter().map(|rest| [vec![path.ident.to_string()], rest].concat()).collect()
        }
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            vec![vec![ident.to_string()]]
        }
        UseTree::Glob(_) => vec![Vec::new()],
        UseTree::Group(group) => group.items.iter().flat_map(paths).collect(),
    }
}

/// The file that a path leads to. For another crate's path that is the importing file itself.
fn resolve(from: &Module, path: &[String], exists: impl Fn(&Module) -> bool) -> Module {
    let mut module = from.clone();
    for name in path {
        match name.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ => module.push(name.clone()),
        }
    }
    while !exists(&module) {
        module.pop();
    }
    module
}

#[test]
fn imports_run_one_way() {
    let mut imports = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Module::new(), &mut imports);
    assert!(imports.len() > 100);
    let imported_by = |(from, paths): (&Module, &Vec<Vec<String>>)| {
        let files = paths.iter().map(|path| resolve(from, path, |module| imports.contains_key(module)));
        (from.join("/"), files.filter(|file| file != from).map(|file| file.join("/")).collect())
    };
    let mut left: BTreeMap<String, BTreeSet<String>> = imports.iter().map(imported_by).collect();

    // A file is in no circle if it imports none of those that are left, or if none of them imports it.
    loop {
        let before = left.clone();
        left.retain(|file, imported| {
            imported.iter().any(|other| before.contains_key(other)) && before.values().any(|of| of.contains(file))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert!(left.is_empty(), "these files import each other: {:?}", left.keys());
}
