package io.fanfold.query.syntax;

import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** The comparisons of a filter, each with its SQL. */
public enum Operator {
    EQ("="),
    NEQ("<>"),
    GT(">"),
    GTE(">="),
    LT("<"),
    LTE("<="),
    LIKE("LIKE"),
    ILIKE("ILIKE"),
    MATCH("~"),
    IMATCH("~*"),
    IN("= ANY"),
    IS("IS"),
    ISDISTINCT("IS DISTINCT FROM"),
    FTS("to_tsquery"),
    PLFTS("plainto_tsquery"),
    PHFTS("phraseto_tsquery"),
    WFTS("websearch_to_tsquery"),
    CS("@>"),
    CD("<@"),
    OV("&&"),
    SL("<<"),
    SR(">>"),
    NXR("&<"),
    NXL("&>"),
    ADJ("-|-");

    static final Map<String, Operator> BY_NAME = Arrays.stream(values())
            .collect(Collectors.toMap(operator -> operator.name().toLowerCase(Locale.ROOT), operator -> operator));

    private final String sql;

    Operator(String sql) {
        this.sql = sql;
    }

    public String sql() {
        return sql;
    }

    public boolean isTextSearch() {
        return this == FTS || this == PLFTS || this == PHFTS || this == WFTS;
    }

    boolean takesQuantifier() {
        return compareTo(IMATCH) <= 0;
    }
}
