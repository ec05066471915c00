FROM maven:3.9-eclipse-temurin-21 AS build
WORKDIR /source
COPY . .
RUN mvn -B -q -Dmaven.test.skip -pl coordinator -am package \
    && mkdir /opt/fanfold \
    && tar -xzf coordinator/target/fanfold-*.tar.gz --strip-components=1 -C /opt/fanfold

FROM foundationdb/foundationdb:7.3.79 AS foundationdb

FROM eclipse-temurin:21-jre
COPY --from=foundationdb /usr/lib/libfdb_c.so /usr/lib/
COPY --from=build /opt/fanfold /opt/fanfold
RUN useradd --system --create-home fanfold && install -d -o fanfold /exports
USER fanfold
ENV FANFOLD_HOST=0.0.0.0 FANFOLD_EXPORT_DIR=/exports PATH=/opt/fanfold/bin:$PATH
EXPOSE 8080
ENTRYPOINT ["fanfold"]
CMD ["serve"]
