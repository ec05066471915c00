package io.fanfold.locality;

import static java.util.stream.Collectors.joining;

import io.fanfold.script.Lexer;
import io.fanfold.script.Token;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a piece of SQL or PL/pgSQL names, read from its tokens. It errs towards naming too much: a name counts wherever
 * a table or a function could stand.
 */
final class Mentions {
    private static final Set<String> STARTS_STATEMENT = Set.of(";", "begin", "then", "else", "loop", ">");
    private static final Set<String> DECLARES = Set.of(
            "create",
            "alter",
            "drop",
            "grant",
            "revoke",
            "comment",
            "lock",
            "analyze",
            "reindex",
            "cluster",
            "security");
    private static final Set<String> ENDS_EXPRESSION = Set.of("end", "else", "when", "is", "and", "or", "like", "in");
    /** All are reserved, so none can be an alias within the list. */
    private static final Set<String> ENDS_FROM_LIST = Set.of(
            "select",
            "where",
            "group",
            "order",
            "having",
            "limit",
            "returning",
            "union",
            "intersect",
            "except",
            "window",
            "into",
            "for");

    private static final Set<String> BEFORE_TABLE = Set.of("only", "lateral", "table");
    private static final Set<String> CLOCK = Set.of(
            "now",
            "current_date",
            "current_timestamp",
            "localtimestamp",
            "clock_timestamp",
            "transaction_timestamp",
            "statement_timestamp",
            "random");
    private static final Pattern FILLS_TABLE = Pattern.compile("create (\\w+ ){0,2}(table|materialized view) .*");
    private static final Pattern ON_ROLES = Pattern.compile("(create|alter|drop) (role|group|user(?! mapping)) .*");
    private static final Pattern OWN_ROW = Pattern.compile(
            " (?:where|and) (?:(?:\\S+ \\. )?(\\S+) = (?:new|old) \\. \\1|(?:new|old) \\. (\\S+) = (?:\\S+ \\. )?\\2) (?=and |returning |into |for |$)");

    enum Verb {
        READ,
        INSERT,
        WRITE,
        CALL,
        /** Of a sequence, through {@code nextval} or its kin. */
        DRAW
    }

    enum Trait {
        CHANGES_SCHEMA,
        /** It puts DDL together as text. */
        BUILDS_DDL,
        /** It runs other SQL that it puts together as text. */
        BUILDS_QUERY,
        FILLS_NEW_TABLE,
        UPSERTS,
        READS_CLOCK,
        /** It draws from a sequence whose name it computes. */
        DRAWS_UNKNOWN,
        DECLARES_ROLES,
        DECLARES_OTHERS
    }

    /**
     * @param column for a table, the one by which a trigger's statement asks for just the row that fired it; for a draw,
     *     the one of the named table whose sequence is meant
     */
    record Mention(
            Verb verb,
            @Nullable String schema,
            String name,
            @Nullable String column) {}

    final Set<Mention> all = new LinkedHashSet<>();
    final Set<Trait> traits = EnumSet.noneOf(Trait.class);

    final String sql;

    private final Lexer lexer;
    /** The statement from its outermost WHERE on, without what is in parentheses. */
    private final StringBuilder condition = new StringBuilder();
    /** The statement's tables, outside parentheses and within them. */
    private final List<Mention> outerTables = new ArrayList<>();

    private final Set<Mention> innerTables = new LinkedHashSet<>();
    /** For each open parenthesis, whether a comma there is followed by a table. */
    private final BitSet inList = new BitSet();

    private boolean inVariables;
    private int depth;
    private Verb listVerb = Verb.READ;
    private @Nullable Verb expected;
    private boolean callsOnly;
    private boolean joinsByUsing;
    private Token previous = new Token(Token.Kind.SYMBOL, ";", 0, 0);
    private Token token = previous;
    private Token following;

    Mentions(String sql) {
        this.sql = sql;
        lexer = new Lexer(sql);
        following = lexer.next();
        for (advance(); token.kind() != Token.Kind.END; advance()) {
            inVariables = token.is("declare") || (inVariables && !token.is("begin"));
            if (token.is(";")) {
                endStatement();
            } else if (!inVariables
                    && token.isAny(DECLARES)
                    && previous.isAny(STARTS_STATEMENT)
                    && following.isName()
                    && !following.isAny(ENDS_EXPRESSION)) {
                readDeclaration();
            } else if (token.kind() == Token.Kind.SYMBOL) {
                readSymbol();
            } else if (token.isName() && (callsOnly || previous.is(".") || !readKeyword())) {
                readName();
            }
        }
        endStatement();
    }

    private void advance() {
        if (depth == 0 && !token.is(";") && (token.is("where") || !condition.isEmpty())) {
            condition.append(' ').append(token.kind() == Token.Kind.STRING ? "'" : token.text());
        }
        previous = token;
        token = following;
        following = lexer.next();
    }

    private void endStatement() {
        Matcher own = OWN_ROW.matcher(condition.append(' '));
        boolean keyed = outerTables.size() == 1
                && condition.indexOf(" or ") < 0
                && condition.indexOf(" union ") < 0
                && own.find();
        String key = keyed ? Objects.requireNonNullElse(own.group(1), own.group(2)) : null;
        outerTables.forEach(table -> all.add(new Mention(table.verb(), table.schema(), table.name(), key)));
        all.addAll(innerTables);
        outerTables.clear();
        innerTables.clear();
        condition.setLength(0);
        inList.clear();
        depth = 0;
        expected = null;
        listVerb = Verb.READ;
        callsOnly = false;
        joinsByUsing = false;
    }

    /** Of all DDL, only a new table's query reads rows, and only a change of a table calls functions on them. */
    private void readDeclaration() {
        traits.add(Trait.CHANGES_SCHEMA);
        callsOnly = token.is("alter") && following.is("table");
        String words = wordsFrom(token.start());
        boolean fills = FILLS_TABLE.matcher(words).matches();
        boolean grantsRole = token.is("grant") || token.is("revoke");
        for (int open = 0; !callsOnly && !following.is(";") && following.kind() != Token.Kind.END; ) {
            advance();
            open += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            grantsRole &= !token.is("on");
            if (fills && open == 0 && token.is("as")) {
                traits.add(Trait.FILLS_NEW_TABLE);
                break;
            }
        }
        traits.add(grantsRole || ON_ROLES.matcher(words).matches() ? Trait.DECLARES_ROLES : Trait.DECLARES_OTHERS);
    }

    private String wordsFrom(int start) {
        Lexer ahead = new Lexer(sql.substring(start, Math.min(sql.length(), start + 400)));
        return Stream.generate(ahead::next).limit(5).map(Token::text).collect(joining(" "));
    }

    private void readSymbol() {
        if (token.is("(")) {
            inList.set(++depth, expected == Verb.READ);
        } else {
            depth = Math.max(depth - (token.is(")") ? 1 : 0), 0);
            expected = token.is(",") && inList.get(depth) ? listVerb : null;
        }
    }

    /** False if the word is no keyword that matters here. */
    private boolean readKeyword() {
        if (token.kind() != Token.Kind.WORD) {
            return false;
        } else if (expected != null && token.isAny(BEFORE_TABLE)) {
            return true;
        } else if (token.isAny(ENDS_FROM_LIST)) {
            inList.clear(depth);
            expected = !token.is("into")
                    ? null
                    : previous.is("insert") ? Verb.INSERT : previous.is("merge") ? Verb.WRITE : null;
            joinsByUsing |= expected == Verb.WRITE;
            return true;
        }
        switch (token.text()) {
            case "from" -> readFrom();
            case "join", "table" -> startList(Verb.READ);
            case "using" -> {
                if (joinsByUsing) {
                    startList(Verb.READ);
                }
            }
            case "update" ->
                expected = previous.is("do") || previous.is("for") || previous.is("key") ? null : Verb.WRITE;
            case "truncate" -> startList(Verb.WRITE);
            case "copy" -> expected = Verb.INSERT;
            case "view" -> expected = previous.is("materialized") ? Verb.READ : null;
            case "conflict" -> traits.add(Trait.UPSERTS);
            case "execute" -> readExecute();
            default -> {
                return false;
            }
        }
        return true;
    }

    private void readFrom() {
        if (previous.is("delete")) {
            expected = Verb.WRITE;
            joinsByUsing = true;
        } else if (!previous.is("distinct")) {
            startList(Verb.READ);
        }
    }

    private void startList(Verb verb) {
        inList.set(depth);
        listVerb = verb;
        expected = verb;
    }

    private void readExecute() {
        while (following.is("format") || following.is("(")) {
            advance();
            depth += token.is("(") ? 1 : 0;
        }
        Mentions start = new Mentions(
                following.kind() == Token.Kind.STRING ? following.text().replace("%", "") : "");
        traits.add(start.isPlainDdl() ? Trait.BUILDS_DDL : Trait.BUILDS_QUERY);
        traits.add(start.traits.contains(Trait.DECLARES_ROLES) ? Trait.DECLARES_ROLES : Trait.DECLARES_OTHERS);
        traits.add(Trait.CHANGES_SCHEMA);
    }

    private boolean isPlainDdl() {
        return new Lexer(sql).next().isAny(DECLARES)
                && !traits.contains(Trait.FILLS_NEW_TABLE)
                && all.stream().allMatch(mention -> mention.verb() == Verb.CALL || mention.verb() == Verb.DRAW);
    }

    private void readName() {
        Verb verb = expected;
        expected = null;
        if (token.isAny(CLOCK)) {
            traits.add(Trait.READS_CLOCK);
        } else if (token.is("u") && following.is("&")) {
            // A name with Unicode escapes could be any.
            advance();
            traits.addAll(following.kind() == Token.Kind.QUOTED_NAME ? Set.of(Trait.BUILDS_QUERY) : Set.of());
        }
        Mention name = qualifiedName(verb == null ? Verb.CALL : verb);
        if (verb != null && !(verb == Verb.READ && following.is("("))) {
            (depth == 0 ? outerTables : innerTables).add(name);
        } else if (following.is("(")) {
            all.add(new Mention(Verb.CALL, name.schema(), name.name(), null));
            if (Set.of("nextval", "setval", "currval").contains(name.name())) {
                readSequence();
            }
        }
    }

    private Mention qualifiedName(Verb verb) {
        String schema = null;
        while (following.is(".")) {
            schema = token.text();
            advance();
            if (following.isName()) {
                advance();
            }
        }
        return new Mention(verb, schema, token.text(), null);
    }

    private void readSequence() {
        boolean draws = token.is("nextval");
        boolean byColumn = false;
        while (following.is("(")
                || following.is("pg_get_serial_sequence")
                || following.is("pg_catalog")
                || following.is(".")) {
            advance();
            byColumn |= token.is("pg_get_serial_sequence");
            if (token.is("(")) {
                readSymbol();
            }
        }
        String name = readLiteral();
        String column = byColumn && name != null && following.is(",") ? skipAndReadLiteral() : null;
        if (name != null && byColumn == (column != null) && !following.is("|")) {
            new Mentions("table " + name)
                    .all.forEach(found -> all.add(new Mention(Verb.DRAW, found.schema(), found.name(), column)));
        } else if (draws) {
            traits.add(Trait.DRAWS_UNKNOWN);
        }
    }

    private @Nullable String skipAndReadLiteral() {
        advance();
        return readLiteral();
    }

    /** The next token if it is a string, with the cast to text that PostgreSQL prints after one. */
    private @Nullable String readLiteral() {
        if (following.kind() != Token.Kind.STRING) {
            return null;
        }
        advance();
        String text = token.text();
        while (following.is(":") || (token.is(":") && following.is("text"))) {
            advance();
        }
        return text;
    }
}
