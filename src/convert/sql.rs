//! The statements that create a layout's tables in a database.

use super::column_type::ColumnType;
use super::table::Table;

/// A kind of database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SqlDialect {
    /// PostgreSQL.
    Postgres,
    /// DuckDB.
    Duckdb,
    /// Snowflake.
    Snowflake,
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl SqlDialect {
    fn type_name(self, column: ColumnType) -> String {
        let name = match (column, self) {
            (ColumnType::Decimal { precision, scale }, _) => {
                return format!("DECIMAL({precision}, {scale})");
            }
            (ColumnType::Text, Self::Postgres) => "TEXT",
            (ColumnType::Text, _) => "VARCHAR",
            (ColumnType::Int32, _) => "INTEGER",
            (ColumnType::Int64, _) => "BIGINT",
            (ColumnType::Float32, _) => "REAL",
            (ColumnType::Float64, _) => "DOUBLE PRECISION",
            (ColumnType::Date, _) => "DATE",
            (ColumnType::Timestamp, Self::Snowflake) => "TIMESTAMP_NTZ",
            (ColumnType::Timestamp, _) => "TIMESTAMP",
        };
        name.to_owned()
    }

    pub(crate) fn create(self, table: &Table) -> String {
        let keys = table.keys().into_iter().map(|key| format!("  {} BIGINT NOT NULL", quoted(key)));
        let fields = table.schema.headed_columns().into_iter().map(|(name, cell)| {
            format!("  {} {}", quoted(&name), self.type_name(table.schema.column_type(cell.item)))
        });
        format!(
            "CREATE TABLE {} (\n{}\n);\n",
            quoted(&table.name),
            keys.chain(fields).collect::<Vec<_>>().join(",\n")
        )
    }
}
