package io.fanfold.query;

import static io.fanfold.database.Quote.identifier;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.testing.Api;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A query on the samples, written independently as a query string and as SQL. */
record RandomQuery(String parameters, String select, String where, String orderBy) {
    private static final List<Both> SORTS = Stream.concat(
                    Stream.of(
                                    "Id kind size small score amount real32 real64 flag day clock zoned_clock moment instant span token level plain word"
                                            .concat(
                                                    " caseless padded bytes numbers during address doc pair doubled instant score word")
                                            .split(" "))
                            .map(column -> new Both(column, "s." + identifier(column))),
                    Stream.of(
                            new Both("\"we\\\"ird ?\"", "s.\"we\"\"ird ?\""),
                            new Both("doc->a", "doc->'a'"),
                            new Both("doc->b->>c", "doc->'b'->>'c'")))
            .toList();
    private static final List<Both> FILTERS = pairs("""
            size.gte.200 | size >= 200
            size.lt.900 | size < 900
            score.neq.4 | score <> 4
            score.is.null | score IS NULL
            flag.is.true | flag IS TRUE
            flag.is.unknown | flag IS UNKNOWN
            kind.isdistinct.a | kind IS DISTINCT FROM 'a'
            level.gt.low | level > 'low'
            level.in.(low,high) | level IN ('low', 'high')
            plain.in.("q\\"uo'te",NULL,"back\\\\slash","") | plain IN ('q"uo''te', 'NULL', 'back\\slash', '')
            amount.lte.1.05 | amount <= 1.05
            real64.gt.0.1 | real64 > 0.1
            day.gte.0001-01-01 | day >= '0001-01-01'
            instant.lt.2024-01-01T01:01:30+01:00 | instant < '2024-01-01 00:01:30Z'
            word.like.a* | word LIKE 'a%'
            word.ilike.*E* | word ILIKE '%E%'
            word.like(any).{a*,*s} | word LIKE ANY ('{a%,%s}')
            word.match.^[a-c] | word ~ '^[a-c]'
            word.gt.c | word > 'c'
            word.fts(english).cat | to_tsvector('english', word) @@ to_tsquery('english', 'cat')
            word.wfts(simple).a or c | to_tsvector('simple', word) @@ websearch_to_tsquery('simple', 'a or c')
            caseless.eq.A | caseless = 'A'
            size.gt(all).{5,300} | size > 300
            numbers.cs.{1} | numbers @> '{1}'
            numbers.cd.{1,2} | numbers <@ '{1,2}'
            numbers.ov.{2,10} | numbers && '{2,10}'
            during.sl.empty | during << 'empty'::int4range
            during.nxr.[1,6] | during &< '[1,6]'
            during.adj.[9,9] | during -|- '[9,9]'
            doc->>a.eq.10 | doc->>'a' = '10'
            doc->a.gt.9 | doc->'a' > '9'
            doc->1.eq.2 | doc->1 = '2'
            doc.cs.{"a":9} | doc @> '{"a":9}'
            Id.in.(3,1000000000007,2000000000002,99000000000001) | s."Id" IN (3, 1000000000007, 2000000000002)
            """);
    private static final List<Both> SELECTS = pairs("""
            * | s.*
            Id,word | s."Id", word
            n:size::text,doc->b->>c,span,bytes | size::text AS n, doc->'b'->>'c' AS c, span, bytes
            Id,Kinds!kind(Label) | s."Id", (SELECT to_json(k) FROM (SELECT "Label" FROM "Kinds" WHERE code = s.kind) k) AS "Kinds"
            Id,parts:"sample parts"(kind,weight) | s."Id", (SELECT coalesce(json_agg(p), '[]') FROM (SELECT kind, weight FROM "sample parts" WHERE sample = s."Id" ORDER BY kind) p) AS parts
            """);

    private record Both(String url, String sql) {}

    static RandomQuery of(Random random) {
        StringJoiner parameters = new StringJoiner("&");
        Both select = pick(SELECTS, random);
        parameters.add("select=" + Api.encode(select.url()));
        StringJoiner where = new StringJoiner(" AND ").add("true");
        for (int i = random.nextInt(3); i > 0; i--) {
            Both filter = filter(random, 0);
            Matcher parts = Pattern.compile("((?:not\\.)?(?:and|or))(\\(.*)|([^.]+)\\.(.*)")
                    .matcher(filter.url());
            assertThat(parts.matches()).isTrue();
            int name = parts.group(1) == null ? 3 : 1;
            parameters.add(Api.encode(parts.group(name)) + "=" + Api.encode(parts.group(name + 1)));
            where.add(filter.sql());
        }
        StringJoiner order = new StringJoiner(",", "order=", "").setEmptyValue("");
        StringJoiner orderBy = new StringJoiner(", ");
        String direction = "";
        for (int i = random.nextInt(4); i > 0; i--) {
            Both sort = pick(SORTS, random);
            direction = pick(List.of("", ".asc", ".desc", ".desc"), random);
            String nulls = pick(List.of("", "", ".nullsfirst", ".nullslast"), random);
            order.add(Api.encode(sort.url()) + direction + nulls);
            orderBy.add(sort.sql() + direction.replace('.', ' ') + nulls.replace(".nulls", " NULLS "));
        }
        return new RandomQuery(
                parameters.add(order.toString()).toString(),
                select.sql(),
                where.toString(),
                orderBy.add("s.\"Id\"" + direction.replace('.', ' ')).toString());
    }

    String sql(long offset, long limit) {
        return "SELECT " + select + " FROM \"Samples\" s WHERE " + where + " ORDER BY " + orderBy + " LIMIT " + limit
                + " OFFSET " + offset;
    }

    private static Both filter(Random random, int depth) {
        boolean negated = random.nextInt(3) == 0;
        if (depth < 2 && random.nextInt(3) == 0) {
            String junction = pick(List.of("and", "or", "or"), random);
            Both left = filter(random, depth + 1);
            Both right = filter(random, depth + 1);
            return new Both(
                    (negated ? "not." : "") + junction + "(" + left.url() + "," + right.url() + ")",
                    (negated ? "NOT (" : "(") + left.sql() + " " + junction + " " + right.sql() + ")");
        }
        Both filter = pick(FILTERS, random);
        // Within a tree, a value with a comma is quoted.
        String url = depth == 0 ? filter.url() : filter.url().replaceAll("\\.(\\[\\d,\\d])$", ".\"$1\"");
        return new Both(
                negated ? url.replaceFirst("\\.", ".not.") : url, (negated ? "NOT (" : "(") + filter.sql() + ")");
    }

    private static List<Both> pairs(String lines) {
        return lines.lines()
                .map(line -> line.split(" \\| ", 2))
                .map(pair -> new Both(pair[0], pair[1]))
                .toList();
    }

    private static <T> T pick(List<T> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }
}
