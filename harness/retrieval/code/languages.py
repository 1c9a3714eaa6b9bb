"""The languages that are parsed: their grammars, the nodes that define a name, and how they import."""

import importlib
from dataclasses import dataclass
from functools import cache

from tree_sitter import Language as Grammar
from tree_sitter import Parser, Tree


@dataclass(frozen=True)
class Language:
    name: str
    grammar: str  # package suffix and function
    extensions: str
    imports: str  # a regex whose groups are the imported modules
    functions: str = ""  # node types, here and below
    types: str = ""  # may hold further definitions
    values: str = ""  # definitions only outside functions and types, unless the value is a function
    bare_calls: bool = False  # a call needs no brackets

    def parse(self, source: bytes) -> Tree:
        return Parser(_grammar(self.grammar)).parse(source)


@cache
def _grammar(source: str) -> Grammar:
    package, _, function = source.partition(".")
    return Grammar(getattr(importlib.import_module(f"tree_sitter_{package}"), function or "language")())


def _script(name: str, grammar: str, extensions: str) -> Language:
    return Language(
        name,
        grammar,
        extensions,
        r"""(?:from|import|require)[ (]{0,2}['"]([^'"\n]{1,200})['"]""",
        "function_declaration generator_function_declaration method_definition method_signature function_signature"
        " abstract_method_signature type_alias_declaration enum_declaration",
        "class_declaration abstract_class_declaration interface_declaration internal_module",
        "variable_declarator assignment_expression pair field_definition public_field_definition",
    )


def _c_family(name: str, extensions: str) -> Language:
    return Language(
        name,
        name,
        extensions,
        r"""include ?["<]([^">\n]{1,200})""",
        "function_definition type_definition alias_declaration enum_specifier preproc_function_def preproc_def",
        "class_specifier struct_specifier union_specifier",
        "declaration field_declaration",
    )


DOTTED_IMPORT = r"\n(?:import|using) (?:static )?([\w.]+)"
LANGUAGES = (
    Language(
        "python",
        "python",
        "py pyi pyw",
        r"\n[ \t]*(?:from ([\w.]+) import (\([^()]*\)|.*)|import ([\w.]+))",
        "function_definition type_alias_statement",
        "class_definition",
        "assignment",
    ),
    _script("javascript", "javascript", "js jsx mjs cjs"),
    _script("typescript", "typescript.language_typescript", "ts mts cts"),
    _script("typescript", "typescript.language_tsx", "tsx"),
    Language(
        "go",
        "go",
        "go",
        r'\n(?:import |\t)(?:[\w.]+ )?"([\w./-]+)"(?=\r?\n| //)',
        "function_declaration method_declaration method_elem type_alias",
        "type_spec",
        "const_spec var_spec",
    ),
    Language(
        "rust",
        "rust",
        "rs",
        r"\n[ \t]*(?:pub\S* )?(?:use ([\w:]+)(\{[^{}]*)?|mod (\w+);)",
        "function_item function_signature_item macro_definition struct_item enum_item union_item type_item",
        "impl_item trait_item mod_item",
        "const_item static_item",
    ),
    Language(
        "java",
        "java",
        "java",
        DOTTED_IMPORT,
        "method_declaration constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    ),
    _c_family("c", "c"),
    _c_family("cpp", "h cc cpp cxx hh hpp hxx"),
    Language(
        "csharp",
        "c_sharp",
        "cs",
        DOTTED_IMPORT,
        "method_declaration constructor_declaration property_declaration delegate_declaration enum_declaration"
        " local_function_statement",
        "class_declaration interface_declaration struct_declaration record_declaration",
    ),
    Language(
        "ruby",
        "ruby",
        "rb rake",
        r"""require(?:_relative)?[ (]['"]([^'"\n]{1,200})""",
        "method singleton_method",
        "class module",
        "assignment",
        bare_calls=True,
    ),
    Language(
        "php",
        "php.language_php",
        "php",
        r"""\nuse ([\w\\]+)|(?:require|include)(?:_once)?[^'"\n]{1,20}['"]([^'"\n]{1,200})""",
        "function_definition method_declaration",
        "class_declaration interface_declaration trait_declaration enum_declaration",
    ),
    Language(
        "bash", "bash", "sh bash", r"""\n[ \t]*(?:source|\.) ['"]?([^\s'"]+)""", "function_definition", bare_calls=True
    ),
    Language(
        "kotlin",
        "kotlin",
        "kt kts",
        DOTTED_IMPORT,
        "function_declaration type_alias",
        "class_declaration object_declaration",
    ),
    Language(
        "swift",
        "swift",
        "swift",
        DOTTED_IMPORT,
        "function_declaration protocol_function_declaration typealias_declaration",
        "class_declaration protocol_declaration",
    ),
)
PACKAGE_FILES = ("__init__", "index", "mod")  # such a file goes by its folder's name
BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions.split()}


def extension_of(path: str) -> str:
    name = path.rpartition("/")[2]
    if "." not in name:
        return ""
    return name.rpartition(".")[2].lower()


def language_of(path: str) -> Language | None:
    return BY_EXTENSION.get(extension_of(path))


def type_names(path: str) -> tuple[str, str]:
    """What a query may call the file's type: `py` or `python`."""
    language = language_of(path)
    return extension_of(path), language.name if language else ""


def module_of(path: str) -> str:
    """The path as an import would name it: with no extension and no `__init__`."""
    folder, _, name = path.removesuffix(".d.ts").rpartition("/")
    stem = name.rpartition(".")[0] or name
    if folder and stem in PACKAGE_FILES:
        return folder
    return f"{folder}/{stem}".lstrip("/")
